#include "io/compress.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

enum {
    GZIP_LEVEL = 5,
    GZIP_WRAPPER = 16,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_STEP = 1 << 20,
    ZSTD_LEVEL = 9,
    MIN_ZSTD_BLOCK = 256, // below this, tables of its own cost a block more than they save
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

static void zstd_encode_block(ZSTD_CCtx *state, struct str block, ZSTD_EndDirective directive,
                              struct buffer *out)
{
    ZSTD_inBuffer from = {block.ptr, block.len, 0};
    for (size_t left = 1; left;) {
        VEC_RESERVE(out, ZSTD_CStreamOutSize());
        ZSTD_outBuffer into = {out->items, out->cap, out->len};
        left = ZSTD_compressStream2(state, &into, &from, directive);
        if (ZSTD_isError(left)) // only allocation can fail
            memory_exhausted();
        out->len = into.pos;
    }
}

void zstd_encode(struct zstd_encoder *encoder, int level, struct str bytes,
                 const number_list *seams, struct buffer *out)
{
    if (!encoder->state && !(encoder->state = ZSTD_createCCtx()))
        memory_exhausted();
    ZSTD_CCtx_setParameter(encoder->state, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setPledgedSrcSize(encoder->state, bytes.len);
    size_t start = 0;
    VEC_EACH (seam, seams) {
        if (*seam - start < MIN_ZSTD_BLOCK || *seam == bytes.len)
            continue;
        zstd_encode_block(encoder->state, str_skip(str_first(bytes, *seam), start), ZSTD_e_flush,
                          out);
        start = *seam;
    }
    zstd_encode_block(encoder->state, str_skip(bytes, start), ZSTD_e_end, out);
}

void zstd_encoder_deinit(struct zstd_encoder *encoder)
{
    ZSTD_freeCCtx(encoder->state);
    encoder->state = NULL;
}

static ZSTD_DCtx *zstd_decoder_state(struct zstd_decoder *decoder)
{
    if (!decoder->state && !(decoder->state = ZSTD_createDCtx()))
        memory_exhausted();
    return decoder->state;
}

const char *zstd_decode(struct zstd_decoder *decoder, struct str frames, char *into, size_t size)
{
    size_t got =
        ZSTD_decompressDCtx(zstd_decoder_state(decoder), into, size, frames.ptr, frames.len);
    if (ZSTD_isError(got))
        return ZSTD_getErrorName(got);
    return got == size ? NULL : "too short";
}

const char *zstd_decode_some(struct zstd_decoder *decoder, struct str *from, char *into,
                             size_t size, size_t *got)
{
    ZSTD_inBuffer in = {from->ptr, from->len, 0};
    ZSTD_outBuffer out = {.size = size};
    out.dst = into;
    size_t status = ZSTD_decompressStream(zstd_decoder_state(decoder), &out, &in);
    *from = str_skip(*from, in.pos);
    *got = out.pos;
    decoder->is_between_frames = status == 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

void zstd_decoder_deinit(struct zstd_decoder *decoder)
{
    ZSTD_freeDCtx(decoder->state);
    *decoder = (struct zstd_decoder){0};
}

// libdeflate is faster than zlib, but can't stream.
bool zlib_decode(struct str data, char *into, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    if (!state)
        memory_exhausted();
    enum libdeflate_result result =
        libdeflate_zlib_decompress(state, data.ptr, data.len, into, size, NULL);
    libdeflate_free_decompressor(state);
    return result == LIBDEFLATE_SUCCESS;
}

bool xz_decode(struct str packed, size_t max_size, struct buffer *contents)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, max_size, 0);
    stream.next_in = (const uint8_t *)packed.ptr;
    stream.avail_in = packed.len;
    while (status == LZMA_OK && contents->len < max_size) {
        VEC_RESERVE(contents, packed.len);
        stream.next_out = (uint8_t *)contents->items + contents->len;
        stream.avail_out = contents->cap - contents->len;
        status = lzma_code(&stream, LZMA_FINISH);
        contents->len = stream.total_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

uint32_t checksum_crc32(struct str bytes)
{
    return libdeflate_crc32(0, bytes.ptr, bytes.len);
}

struct decompressor {
    struct stream stream;
    const char *method;
    // Moves `from` forward and adds to `*got`. Returns NULL, or what is wrong with the data.
    const char *(*step)(struct decompressor *self, struct str *from, char *into, size_t size,
                        size_t *got);
    bool between_frames; // both methods allow frames to be concatenated
    uint64_t offset, plain_bytes;
    const uint64_t *file_offset; // the offset of the lowest of several layers
    const struct limits *limits;
    z_stream gzip;
    struct zstd_decoder zstd;
};

static const char *gzip_step(struct decompressor *self, struct str *from, char *into, size_t size,
                             size_t *got)
{
    z_stream *gzip = &self->gzip;
    if (self->between_frames) {
        // Tapes and block devices pad with zeros, which gzip itself passes over.
        while (from->len && !from->ptr[0])
            *from = str_skip(*from, 1);
        if (!from->len)
            return NULL;
        inflateReset(gzip);
    }
    gzip->next_in = (const Bytef *)from->ptr;
    gzip->avail_in = (uInt)from->len;
    gzip->next_out = (Bytef *)into;
    gzip->avail_out = (uInt)MIN(size, (size_t)UINT_MAX);
    int status = inflate(gzip, Z_NO_FLUSH);
    *from = str_skip(*from, from->len - gzip->avail_in);
    *got = (size_t)((char *)gzip->next_out - into);
    self->between_frames = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        memory_exhausted();
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : "invalid data";
}

static const char *zstd_step(struct decompressor *self, struct str *from, char *into, size_t size,
                             size_t *got)
{
    if (self->between_frames && !from->len)
        return NULL;
    const char *fault = zstd_decode_some(&self->zstd, from, into, size, got);
    self->between_frames = self->zstd.is_between_frames;
    return fault;
}

static struct error *decompressor_read(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct decompressor *self = (struct decompressor *)stream;
    for (*got = 0; !*got;) {
        struct str compressed;
        TRY(stream_peek_some(stream->source, &compressed));
        struct str rest = compressed;
        const char *fault = self->step(self, &rest, into, size, got);
        stream_skip(stream->source, compressed.len - rest.len);
        self->offset += compressed.len - rest.len;
        if (fault)
            return error_new("byte %ju: damaged %s data (%s)", (uintmax_t)self->offset,
                             self->method, fault);
        if (!compressed.len && !*got) {
            stream->cut_short = !self->between_frames;
            break;
        }
    }
    self->plain_bytes += *got;
    return error_at_place(
        "byte", *self->file_offset,
        limits_check_unpacked(self->limits, *self->file_offset, self->plain_bytes));
}

static void decompressor_release(struct stream *stream)
{
    struct decompressor *self = (struct decompressor *)stream;
    zstd_decoder_deinit(&self->zstd);
    if (self->step == gzip_step)
        inflateEnd(&self->gzip);
}

// pzstd starts its files with a skippable frame (RFC 8878, section 3.1.2).
static bool starts_zstd(struct str head)
{
    return str_starts_with(head, "\x28\xb5\x2f\xfd") ||
           (head.len && (head.ptr[0] & 0xf0) == 0x50 &&
            str_starts_with(str_skip(head, 1), "\x2a\x4d\x18"));
}

struct stream *decompress_stream_new(struct stream *source, struct str head,
                                     const struct limits *limits)
{
    bool is_gzip = str_starts_with(head, "\x1f\x8b");
    if (!is_gzip && !starts_zstd(head))
        return NULL;

    struct decompressor *self = NEW(struct decompressor, 1);
    self->stream = (struct stream){
        .read_some = decompressor_read, .release = decompressor_release, .source = source};
    self->limits = limits;
    self->file_offset = source->read_some == decompressor_read
                            ? ((struct decompressor *)source)->file_offset
                            : &self->offset;
    self->method = is_gzip ? "gzip" : "zstd";
    self->step = is_gzip ? gzip_step : zstd_step;
    if (is_gzip && inflateInit2(&self->gzip, GZIP_WRAPPER + MAX_WBITS) != Z_OK)
        memory_exhausted();
    return &self->stream;
}
