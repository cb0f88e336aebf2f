// Compression and decompression. This is the only code that calls a library for them.
//
// Whole files go through compress_add and decompress_stream_new. The rest serves formats that hold
// compressed parts: the chunks of .scorch, the records of perf.data, and sections of ELF files.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "io/stream.h"

enum compression { COMPRESS_GZIP, COMPRESS_ZSTD, COMPRESS_NONE };

// Their names, by value, ending with NULL.
extern const char *const compression_words[];

// Adds `bytes` to `out` as a whole file of that kind.
void compress_add(struct buffer *out, struct str bytes, enum compression compression);

// If `head`, the first bytes of `source`, starts gzip or zstd data, returns a stream of what that
// holds, which then owns `source`. Otherwise returns NULL.
struct stream *decompress_stream_new(struct stream *source, struct str head,
                                     const struct limits *limits);

// Encoders and decoders keep their tables from one frame to the next. Both start zeroed.
struct zstd_encoder {
    struct ZSTD_CCtx_s *state;
};

struct zstd_decoder {
    struct ZSTD_DCtx_s *state;
    bool is_between_frames; // after zstd_decode_some
};

// Adds `bytes` to `out` as one frame. A new block, with entropy tables of its own, starts at each
// of the rising offsets in `seams`, unless the block before would be too small to gain by that.
void zstd_encode(struct zstd_encoder *encoder, int level, struct str bytes,
                 const number_list *seams, struct buffer *out);
void zstd_encoder_deinit(struct zstd_encoder *encoder);

// Decodes whole frames that hold exactly `size` bytes. Returns NULL, or what is wrong with them.
const char *zstd_decode(struct zstd_decoder *decoder, struct str frames, char *into, size_t size);

// Decodes data that arrives in pieces. It consumes bytes of `from`, and gives up to `size`; more
// may be waiting if it gave that many. Returns NULL, or what is wrong with the data.
const char *zstd_decode_some(struct zstd_decoder *decoder, struct str *from, char *into,
                             size_t size, size_t *got);

// Afterwards the decoder may be used again, for new data.
void zstd_decoder_deinit(struct zstd_decoder *decoder);

// Decodes zlib data (RFC 1950) that holds exactly `size` bytes, and returns whether it did.
bool zlib_decode(struct str data, char *into, size_t size);

// Decodes a whole xz file into an empty buffer. It gives up once that has passed `max_size`.
bool xz_decode(struct str packed, size_t max_size, struct buffer *contents);

// The CRC-32 of gzip, which .gnu_debuglink and .scorch use too.
uint32_t checksum_crc32(struct str bytes);
