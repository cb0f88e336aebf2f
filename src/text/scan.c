#include "text/scan.h"

#include "text/scan_hash.h"

// These rest on memchr, for which the C library chooses the SIMD.

static const char *find_blank_line(struct str text)
{
    for (const char *end; (end = str_find_char(text, '\n'));) {
        text = str_between(end + 1, str_end(text));
        if (text.len && text.ptr[0] == '\n')
            return end;
    }
    return NULL;
}

static void split(struct str text, char separator, const struct text_cache *cache,
                  piece_list *pieces)
{
    for (;;) {
        const char *end = str_find_char(text, separator);
        struct str piece = end ? str_between(text.ptr, end) : text;
        VEC_PUSH(pieces, {(uint32_t)piece.len, text_cache_id(cache, scan_hash(piece))});
        if (!end)
            return;
        text = str_skip(text, piece.len + 1);
    }
}

const struct scanner scanner_portable = {scan_hash, find_blank_line, split};

const struct scanner *scanner_fastest(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return &scanner_avx2;
#endif
    return &scanner_portable;
}
