// The inner loops of reading text, in the widest SIMD that the processor has.
#pragma once

#include <stdint.h>

#include "base/str.h"
#include "base/vec.h"
#include "text/text_cache.h"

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
