// The hash that the scanners share. It is compiled into each, with that one's instruction set.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/str.h"
#include "text/text_cache.h"

static inline struct text_hash scan_hash(struct str text)
{
    enum { LONGEST_NAME = 128 };
    // Here twice the bits take twice the time, and distinct names and lines are few.
    if (text.len <= LONGEST_NAME)
        return (struct text_hash){text.len, XXH3_64bits(text.ptr, text.len)};
    XXH128_hash_t hash = XXH3_128bits(text.ptr, text.len);
    return (struct text_hash){hash.low64, hash.high64};
}
