#include "io/compress.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    GZIP_LEVEL = 5,
    GZIP_WRAPPER = 16,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_STEP = 1 << 20,
    ZSTD_LEVEL = 9,
};

const char *const compression_words[] = {"gzip", "zstd", "none", NULL};

static void gzip_add(struct buffer *out, struct str bytes)
{
    z_stream gzip = {0};
    if (deflateInit2(&gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WRAPPER + MAX_WBITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    for (int status = Z_OK; status != Z_STREAM_END;) {
        size_t step = MIN(bytes.len, (size_t)GZIP_STEP);
        VEC_RESERVE(out, GZIP_STEP);
        gzip.next_in = (const Bytef *)bytes.ptr;
        gzip.avail_in = (uInt)step;
        gzip.next_out = (Bytef *)out->items + out->len;
        gzip.avail_out = GZIP_STEP;
        status = deflate(&gzip, step == bytes.len ? Z_FINISH : Z_NO_FLUSH);
        bytes = str_skip(bytes, step - gzip.avail_in);
        out->len += GZIP_STEP - gzip.avail_out;
    }
    deflateEnd(&gzip);
}

static void zstd_add(struct buffer *out, struct str bytes)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        memory_exhausted();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size_t bound = ZSTD_compressBound(bytes.len);
    VEC_RESERVE(out, bound);
    size_t size = ZSTD_compress2(zstd, out->items + out->len, bound, bytes.ptr, bytes.len);
    ZSTD_freeCCtx(zstd);
    if (ZSTD_isError(size)) // with room for the worst case, only allocation can fail
        memory_exhausted();
    out->len += size;
}

void compress_add(struct buffer *out, struct str bytes, enum compression compression)
{
    if (compression == COMPRESS_GZIP)
        gzip_add(out, bytes);
    else if (compression == COMPRESS_ZSTD)
        zstd_add(out, bytes);
    else
        buffer_add(out, bytes);
}
