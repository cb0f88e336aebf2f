#include "cli/options/suggestion.h"

#include "base/memory.h"

enum { FARTHEST = 2 };

// The fewest insertions, deletions and replacements that turn one into the other.
static size_t edit_distance(struct str from, struct str to)
{
    AUTO_FREE size_t *row = NEW(size_t, to.len + 1);
    for (size_t j = 0; j <= to.len; j++)
        row[j] = j;
    for (size_t i = 0; i < from.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < to.len; j++) {
            size_t replaced = diagonal + (from.ptr[i] != to.ptr[j]);
            size_t added_or_dropped = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, added_or_dropped);
        }
    }
    return row[to.len];
}

void suggestion_offer(struct suggestion *hint, const char *candidate)
{
    struct str full = str_of(candidate);
    struct str word = hint->word;
    bool abbreviates = word.len > 1 && word.len < full.len && !memcmp(word.ptr, full.ptr, word.len);
    size_t distance = abbreviates ? 1 : edit_distance(word, full);
    if (distance <= FARTHEST && distance * 2 <= word.len &&
        (!hint->nearest || distance < hint->distance)) {
        hint->nearest = candidate;
        hint->distance = distance;
    }
}
