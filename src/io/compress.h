// Packs bytes that are in memory with gzip or zstd.
#pragma once

#include "base/buffer.h"

enum compression { COMPRESS_GZIP, COMPRESS_ZSTD, COMPRESS_NONE };

// Their names, by value, ending with NULL.
extern const char *const compression_words[];

// Adds `bytes` to `out` as a whole file of that kind.
void compress_add(struct buffer *out, struct str bytes, enum compression compression);
