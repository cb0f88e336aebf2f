// The hash that the scanners share. It is compiled into each, with that one's instruction set.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/str.h"
#include "base/text_cache.h"

static inline struct text_hash scan_hash(struct str text)
{
    XXH128_hash_t hash = XXH3_128bits(text.ptr, text.len);
    return (struct text_hash){hash.low64, hash.high64};
}
