// The only file that is compiled for AVX2. It is called only where the processor has that.
#include "text/scan.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "text/scan_hash.h"

enum { BLOCK = 64, HALF = BLOCK / 2, BATCH = 64 };

static inline __m256i equal_bytes(const char *bytes, char wanted)
{
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi8(wanted));
}

static inline uint64_t bits_of(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << HALF;
}

static inline __m256i line_feed_pairs(const char *bytes)
{
    return _mm256_and_si256(equal_bytes(bytes, '\n'), equal_bytes(bytes + 1, '\n'));
}

static const char *find_blank_line(struct str text)
{
    for (; text.len > BLOCK; text = str_skip(text, BLOCK)) {
        scan_prefetch(text.ptr);
        __m256i low = line_feed_pairs(text.ptr);
        __m256i high = line_feed_pairs(text.ptr + HALF);
        if (_mm256_movemask_epi8(_mm256_or_si256(low, high)))
            return text.ptr + _tzcnt_u64(bits_of(low, high));
    }
    return scanner_portable.find_blank_line(text);
}

// A bit for each separator among the block's bytes from `at` on. The text is at least a block long.
static inline uint64_t separator_bits(struct str text, size_t at, char separator)
{
    size_t start = MIN(at, text.len - BLOCK);
    const char *bytes = text.ptr + start;
    return bits_of(equal_bytes(bytes, separator), equal_bytes(bytes + HALF, separator)) >>
           (at - start);
}

// Splitting leaves memory idle, so it fetches what will be scanned some samples later.
static inline void prefetch_later_text(const char *at)
{
    enum { AHEAD = 16 << 10, INTO_SECOND_LEVEL = 2 };
    __builtin_prefetch((const char *)((uintptr_t)at + AHEAD), 0, INTO_SECOND_LEVEL);
}

// Notes the separators from `*at` on, until it has a batch or the text ends. Returns how many.
static size_t find_separators(struct str text, char separator, size_t *at, uint32_t *offsets)
{
    size_t count = 0;
    for (; *at < text.len && count < BATCH; *at += BLOCK) {
        prefetch_later_text(text.ptr + *at);
        uint64_t bits = separator_bits(text, *at, separator);
        uint32_t *next = offsets + count;
        count += (size_t)_mm_popcnt_u64(bits);
        // Storing four, used or not, costs less than a branch that can't be predicted.
        do {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++, bits = _blsr_u64(bits))
                *next++ = (uint32_t)(*at + _tzcnt_u64(bits));
        } while (UNLIKELY(bits));
    }
    return count;
}

// A batch is hashed before any of it is looked up, so that its cache misses overlap.
__attribute__((flatten)) static void split(struct str text, char separator,
                                           const struct text_cache *cache, piece_list *pieces)
{
    if (text.len < BLOCK) {
        scanner_portable.split(text, separator, cache, pieces);
        return;
    }
    uint32_t start = 0;
    for (size_t at = 0; at < text.len;) {
        uint32_t ends[BATCH + BLOCK + 1];
        size_t count = find_separators(text, separator, &at, ends);
        if (at >= text.len)
            ends[count++] = (uint32_t)text.len;

        VEC_RESERVE(pieces, count);
        struct piece *batch = pieces->items + pieces->len;
        pieces->len += count;
        struct text_hash hashes[COUNT_OF(ends)];
        for (size_t i = 0; i < count; start = ends[i++] + 1) {
            batch[i].len = ends[i] - start;
            hashes[i] = scan_hash((struct str){text.ptr + start, batch[i].len});
            text_cache_prefetch(cache, hashes[i]);
        }
        for (size_t i = 0; i < count; i++)
            batch[i].id = text_cache_id(cache, hashes[i]);
    }
}

const struct scanner scanner_avx2 = {scan_hash, find_blank_line, split};
#endif
