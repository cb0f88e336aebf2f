// The framing of a .scorch file: its header, and the header of each chunk.
// docs/reference/scorch-format.md is the specification; what it fixes never changes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

#define SCORCH_MAGIC "\x89scorch\n"
#define CHUNK_MARKER "\xc5\x43\x48\x4b"

enum {
    SCORCH_FORMAT_VERSION = 1,
    SCORCH_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 44,
    LARGEST_CHUNK = 1 << 30,       // packed or not
    MAX_PACKED_PER_BYTE = 1 << 15, // a zstd block holds at most 128 KiB, in at least 4 bytes
};

enum chunk_type {
    CHUNK_TABLES = 1,
    CHUNK_SAMPLES,
    CHUNK_INDEX,
    CHUNK_END,
    CHUNK_SERIES,
    CHUNK_TICKS,
    CHUNK_SETTINGS,
};

enum chunk_flag {
    CHUNK_REQUIRED = 1 << 0, // a reader that doesn't know the chunk must refuse the file
    CHUNK_ZSTD = 1 << 1,
};

struct chunk {
    uint16_t type, flags;
    uint32_t stored_size, plain_size; // of the payload
    uint32_t rows;
    int64_t first_ns, last_ns; // both NO_TIME if the chunk isn't about a time
    uint32_t checksum;         // of the payload as stored
};

void chunk_add_little_endian(struct buffer *out, uint64_t number, size_t size);

// Adds the header and the payload, filling in the stored size and the checksums.
void chunk_add(struct buffer *out, struct chunk chunk, struct str stored);

// Returns false unless `bytes` start with a whole and sound header.
bool chunk_parse_header(struct str bytes, struct chunk *chunk);

bool chunk_is_intact(const struct chunk *chunk, struct str stored);
