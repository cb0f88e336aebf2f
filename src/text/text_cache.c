#include "text/text_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// A collision is a branch that can't be predicted, so a small cache is kept mostly empty.
enum { FEWEST_SLOTS = 1 << 9, GROWTH = 4, SPARSE_UP_TO = 1 << 13, MAX_SLOTS = 1 << 19 };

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
    cache->mask = (size ? size * GROWTH : FEWEST_SLOTS) - 1;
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
