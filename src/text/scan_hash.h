// The hash that the scanners share. It is compiled into each, with that one's instruction set.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/str.h"
#include "text/scan.h"

static inline struct text_hash scan_hash(struct str text)
{
    enum { MAX_SHORT_LENGTH = 128 };
    // For short texts 128 bits take twice as long, and so few are distinct that 64 are enough.
    if (text.len <= MAX_SHORT_LENGTH)
        return (struct text_hash){text.len, XXH3_64bits(text.ptr, text.len)};
    XXH128_hash_t hash = XXH3_128bits(text.ptr, text.len);
    return (struct text_hash){hash.low64, hash.high64};
}
