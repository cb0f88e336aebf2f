#include "io/decompress.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

struct decompressor {
    struct stream stream;
    const char *method;
    // Moves `from` forward and adds to `*got`. Returns NULL, or what is wrong with the data.
    const char *(*step)(struct decompressor *self, struct str *from, char *into, size_t size,
                        size_t *got);
    bool between_frames; // both methods allow frames to be concatenated
    uint64_t offset, unpacked_bytes;
    const uint64_t *file_offset; // the offset of the lowest of several layers
    const struct limits *limits;
    z_stream gzip;
    ZSTD_DStream *zstd;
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
    ZSTD_inBuffer in = {from->ptr, from->len, 0};
    ZSTD_outBuffer out = {.size = size};
    out.dst = into;
    size_t status = ZSTD_decompressStream(self->zstd, &out, &in);
    *from = str_skip(*from, in.pos);
    *got = out.pos;
    self->between_frames = status == 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static struct error *decompressor_read(struct stream *stream, char *into, size_t size, size_t *got)
{
    struct decompressor *self = (struct decompressor *)stream;
    for (*got = 0; !*got;) {
        struct str packed;
        TRY(stream_peek_some(stream->source, &packed));
        struct str rest = packed;
        const char *fault = self->step(self, &rest, into, size, got);
        stream_skip(stream->source, packed.len - rest.len);
        self->offset += packed.len - rest.len;
        if (fault)
            return error_new("byte %ju: damaged %s data (%s)", (uintmax_t)self->offset,
                             self->method, fault);
        if (!packed.len && !*got) {
            stream->cut_short = !self->between_frames;
            break;
        }
    }
    self->unpacked_bytes += *got;
    return error_at_place(
        "byte", *self->file_offset,
        limits_check_unpacked(self->limits, *self->file_offset, self->unpacked_bytes));
}

static void decompressor_release(struct stream *stream)
{
    struct decompressor *self = (struct decompressor *)stream;
    if (self->zstd)
        ZSTD_freeDStream(self->zstd);
    else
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
    enum { GZIP_WRAPPER = 16 };
    if (!is_gzip)
        self->zstd = ZSTD_createDStream();
    if (is_gzip ? inflateInit2(&self->gzip, GZIP_WRAPPER + MAX_WBITS) != Z_OK : !self->zstd)
        memory_exhausted();
    return &self->stream;
}
