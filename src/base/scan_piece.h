// What the scanners share. It is compiled into each, with that one's instruction set.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/scan.h"

static inline struct text_hash scan_hash(struct str text)
{
    XXH128_hash_t hash = XXH3_128bits(text.ptr, text.len);
    return (struct text_hash){hash.low64, hash.high64};
}

static inline void scan_add_piece(struct str text, const struct text_cache *cache,
                                  piece_list *pieces)
{
    const struct text_cache_entry *entry = text_cache_find(cache, scan_hash(text));
    VEC_PUSH(pieces, {(uint32_t)text.len, entry ? entry->id : NO_ID});
}
