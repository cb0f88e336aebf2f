// Remembers what a piece of text turned out to mean, so that it is parsed only once.
//
// Texts are not kept, but told apart by 128 bits of hash, or if short by 64 and their length. The
// cache is bounded: when it is full it starts again.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vec.h"

struct text_hash {
    uint64_t low, high;
};

struct text_cache_entry {
    struct text_hash hash;
    uint32_t id;
    uint32_t line_count; // of the text; 0 in an empty slot
};

// All zeros is empty.
struct text_cache {
    struct text_cache_entry *slots;
    uint32_t mask, count;
};

// Returns the slot that holds `hash`, or else the empty one where it belongs.
static inline struct text_cache_entry *text_cache_slot(const struct text_cache *cache,
                                                       struct text_hash hash)
{
    for (uint64_t at = hash.high;; at++) {
        struct text_cache_entry *slot = &cache->slots[at & cache->mask];
        if ((slot->hash.low == hash.low && slot->hash.high == hash.high) || !slot->line_count)
            return slot;
    }
}

static inline void text_cache_prefetch(const struct text_cache *cache, struct text_hash hash)
{
    if (cache->slots)
        __builtin_prefetch(&cache->slots[hash.high & cache->mask]);
}

// Returns NULL for a text that isn't there. The pointer lasts until the next text_cache_put.
static inline const struct text_cache_entry *text_cache_find(const struct text_cache *cache,
                                                             struct text_hash hash)
{
    const struct text_cache_entry *slot = cache->slots ? text_cache_slot(cache, hash) : NULL;
    return slot && slot->line_count ? slot : NULL;
}

static inline uint32_t text_cache_id(const struct text_cache *cache, struct text_hash hash)
{
    const struct text_cache_entry *entry = text_cache_find(cache, hash);
    return entry ? entry->id : NO_ID;
}

void text_cache_put(struct text_cache *cache, struct text_cache_entry entry);
void text_cache_deinit(struct text_cache *cache);
