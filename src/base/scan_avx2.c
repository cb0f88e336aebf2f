// The only file that is compiled for AVX2. It is called only where the processor has that.
#include "base/scan.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "base/scan_piece.h"

enum { BLOCK = 64, HALF = BLOCK / 2, WINDOW = 4096 };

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
        __m256i low = line_feed_pairs(text.ptr);
        __m256i high = line_feed_pairs(text.ptr + HALF);
        if (_mm256_movemask_epi8(_mm256_or_si256(low, high)))
            return text.ptr + _tzcnt_u64(bits_of(low, high));
    }
    return scanner_portable.find_blank_line(text);
}

// Returns how many there are. `offsets` needs room for three more than the text has bytes.
static size_t find_separators(struct str text, char separator, uint16_t *offsets)
{
    size_t count = 0;
    size_t at = 0;
    for (; at + BLOCK <= text.len; at += BLOCK) {
        uint64_t bits = bits_of(equal_bytes(text.ptr + at, separator),
                                equal_bytes(text.ptr + at + HALF, separator));
        uint16_t *next = offsets + count;
        count += (size_t)_mm_popcnt_u64(bits);
        // Storing four, used or not, costs less than a branch that can't be predicted.
        do {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++, bits = _blsr_u64(bits))
                *next++ = (uint16_t)(at + _tzcnt_u64(bits));
        } while (UNLIKELY(bits));
    }
    for (; at < text.len; at++) {
        offsets[count] = (uint16_t)at;
        count += text.ptr[at] == separator;
    }
    return count;
}

static void split(struct str text, char separator, const struct text_cache *cache,
                  piece_list *pieces)
{
    const char *start = text.ptr;
    while (text.len) {
        struct str window = str_first(text, MIN(text.len, (size_t)WINDOW));
        uint16_t offsets[WINDOW + 3];
        size_t count = find_separators(window, separator, offsets);
        for (size_t i = 0; i < count; i++) {
            scan_add_piece(str_between(start, window.ptr + offsets[i]), cache, pieces);
            start = window.ptr + offsets[i] + 1;
        }
        text = str_skip(text, window.len);
    }
    scan_add_piece(str_between(start, text.ptr), cache, pieces);
}

const struct scanner scanner_avx2 = {scan_hash, find_blank_line, split};
#endif
