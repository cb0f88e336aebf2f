#include "text/scan.h"

#include "base/memory.h"
#include "text/scan_hash.h"
#include <stdlib.h>
#include <string.h>

// The portable scanner relies on memchr, which the C library has already vectorised.

static const char *find_blank_line(struct str text)
{
    for (const char *end; (end = str_find_char(text, '\n'));) {
        text = str_between(end + 1, str_end(text));
        if (text.len && text.ptr[0] == '\n')
            return end;
    }
    return NULL;
}

static void split(struct str text, char separator, const struct text_cache *cache,
                  piece_list *pieces)
{
    for (;;) {
        const char *end = str_find_char(text, separator);
        struct str piece = end ? str_between(text.ptr, end) : text;
        VEC_PUSH(pieces, {(uint32_t)piece.len, text_cache_id(cache, scan_hash(piece))});
        if (!end)
            return;
        text = str_skip(text, piece.len + 1);
    }
}

const struct scanner scanner_portable = {scan_hash, find_blank_line, split};

const struct scanner *scanner_fastest(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return &scanner_avx2;
#endif
    return &scanner_portable;
}

// A collision is a branch that can't be predicted, so a small cache is kept mostly empty.
enum { MIN_SLOTS = 1 << 9, GROWTH = 4, SPARSE_UP_TO = 1 << 13, MAX_SLOTS = 1 << 19 };

static void text_cache_make_room(struct text_cache *cache)
{
    uint32_t size = cache->slots ? cache->mask + 1 : 0;
    if (cache->count < (size <= SPARSE_UP_TO ? size / 8 : size / 2))
        return;
    if (size == MAX_SLOTS) {
        memset(cache->slots, 0, size * sizeof *cache->slots);
        cache->count = 0;
        return;
    }
    AUTO_FREE struct text_cache_entry *old = cache->slots;
    cache->mask = (size ? size * GROWTH : MIN_SLOTS) - 1;
    cache->slots = NEW(struct text_cache_entry, cache->mask + 1);
    for (uint32_t i = 0; i < size; i++)
        if (old[i].line_count)
            *text_cache_slot(cache, old[i].hash) = old[i];
}

void text_cache_put(struct text_cache *cache, struct text_cache_entry entry)
{
    text_cache_make_room(cache);
    struct text_cache_entry *slot = text_cache_slot(cache, entry.hash);
    cache->count += !slot->line_count;
    *slot = entry;
}

void text_cache_deinit(struct text_cache *cache)
{
    free(cache->slots);
    *cache = (struct text_cache){0};
}
