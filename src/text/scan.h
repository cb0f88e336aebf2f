// The inner loops of reading large text profiles, in the widest SIMD that the processor has.
//
// Such text repeats the same lines and names millions of times. A scanner splits the text into
// pieces, hashes each, and looks the hash up in a text cache, which remembers the id that the piece
// was given when it was first parsed. Only pieces that the cache lacks need parsing.
//
// The cache keeps no text. It tells long texts apart by a 128-bit hash, and short ones by a 64-bit
// hash and their length. Its size is bounded: when it is full, it is emptied.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/str.h"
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

// A line of a file, or a name of a folded stack. The next starts after one separator.
struct piece {
    uint32_t len;
    uint32_t id; // what the cache held for its text, or NO_ID
};

typedef VEC(struct piece) piece_list;

struct scanner {
    struct text_hash (*hash)(struct str text);

    // Returns the first of two line feeds in a row, or NULL.
    const char *(*find_blank_line)(struct str text);

    // Appends the pieces between separators: one more than there are separators. The text is
    // shorter than 4 GiB.
    void (*split)(struct str text, char separator, const struct text_cache *cache,
                  piece_list *pieces);
};

// Mapped text comes from main memory, and the processor doesn't fetch ahead across pages by itself.
static inline void scan_prefetch(const char *at)
{
    enum { AHEAD = 4096 };
    __builtin_prefetch((const char *)((uintptr_t)at + AHEAD)); // perhaps past the text's end
}

// All scanners give the same results.
const struct scanner *scanner_fastest(void);

extern const struct scanner scanner_portable;
#ifdef __x86_64__
extern const struct scanner scanner_avx2;
#endif
