// The building blocks of a .scorch file: chunks, columns of numbers, and the prediction of callees.
// docs/reference/scorch-format.md is the specification, and what it fixes never changes.
//
// A file is a short header followed by chunks. Each chunk has a marker and checksums, so that a
// reader can skip damage and find the next. Its payload is a series of tagged columns, usually
// compressed with zstd. schema.h lists the tags.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/vec.h"

#define SCORCH_MAGIC "\x89scorch\n"
#define CHUNK_MARKER "\xc5\x43\x48\x4b"

enum {
    SCORCH_FORMAT_VERSION = 1,
    SCORCH_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 44,
    LARGEST_CHUNK = 1 << 30,       // compressed or not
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
    CHUNK_EXCERPTS,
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

// Returns false unless `bytes` start with a whole and valid header.
bool chunk_parse_header(struct str bytes, struct chunk *chunk);

bool chunk_is_intact(const struct chunk *chunk, struct str stored);

// A column of 64-bit numbers is coded so that zstd compresses it well. A coding turns each number
// into a small code. The codes are then split into planes: the lowest byte of each, then the next
// byte of each, so that every plane has statistics of its own.

// The plain payload of a chunk, as it is built. All zeros is empty.
struct payload {
    struct buffer bytes;
    number_list seams; // where the statistics of the bytes change
    number_list codes; // scratch
};

void payload_add_bytes(struct payload *payload, unsigned tag, struct str bytes);

// Picks the coding that promises the fewest bytes. `numbers` must not be empty.
void payload_add_numbers(struct payload *payload, unsigned tag, const number_list *numbers);

void payload_deinit(struct payload *payload);

// Takes the next column of a payload. `in` fails if there is no whole one.
struct str payload_take(struct cursor *in, uint64_t *tag);

// A column being read. All zeros is one that is absent, which gives zeros without end.
struct column {
    const uint8_t *planes;
    size_t len, at;
    uint64_t base, scale;
    uint8_t coding, width;
    bool failed; // it was malformed, or read past its end
};

struct column column_of(struct str bytes);
uint64_t column_next(struct column *column);

static inline size_t column_left(const struct column *column)
{
    return column->len - column->at;
}

// The next location of a stack is predicted from the one before it. Most locations call only a few
// others, so within a chunk a call that was seen before is stored as a small choice among those.

enum { MAX_CALLEES = 30, NEW_CALLEE = 0 };

struct caller {
    uint32_t location, callee_count;
    uint32_t callees[MAX_CALLEES]; // places in `callers`
};

// All zeros knows no call.
struct callees {
    VEC(struct caller) callers; // the first stands for the start of a chain of nodes
    struct index index;
    uint32_t current;
};

void callees_start_chain(struct callees *callees);

// Each of these three moves on to the next location. This gives its choice, from 1, or NEW_CALLEE.
uint32_t callees_choose(struct callees *callees, uint32_t location);
void callees_add(struct callees *callees, uint32_t location);
bool callees_follow(struct callees *callees, uint64_t choice, uint32_t *location);

// Leaves it empty, for the next chunk.
void callees_deinit(struct callees *callees);
