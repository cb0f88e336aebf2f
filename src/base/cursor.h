// A cursor reads binary input with bounds checks. Parsers touch such input in no other way.
//
// A read past the end gives zero and marks the cursor as failed, and it stays failed. A parser can
// therefore read all the fields of a record, and call cursor_check once before it uses them.
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

struct cursor {
    const uint8_t *start, *at, *end; // places in messages count from `start`
    bool failed;                     // once set, reads give zero and `at` stays at the fault
};

static inline struct cursor cursor_of(struct str bytes)
{
    const uint8_t *start = (const uint8_t *)bytes.ptr;
    return (struct cursor){start, start, start + bytes.len, false};
}

static inline size_t cursor_left(const struct cursor *in)
{
    return in->failed ? 0 : (size_t)(in->end - in->at);
}

static inline size_t cursor_offset(const struct cursor *in)
{
    return (size_t)(in->at - in->start);
}

// Returns the next `size` bytes, borrowed from the input, or NULL.
static inline const uint8_t *cursor_take(struct cursor *in, uint64_t size)
{
    // Lengths are compared, because `at + size` can wrap.
    if (UNLIKELY(in->failed || size > (uint64_t)(in->end - in->at))) {
        in->failed = true;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

// The next `size` bytes as text; empty on failure.
static inline struct str cursor_str(struct cursor *in, uint64_t size)
{
    const uint8_t *bytes = cursor_take(in, size);
    return bytes ? (struct str){(const char *)bytes, size} : STR("");
}

// The next `size` bytes as a cursor of their own, which has failed if `in` has.
static inline struct cursor cursor_part(struct cursor *in, uint64_t size)
{
    const uint8_t *from = in->at;
    cursor_take(in, size);
    return (struct cursor){in->start, from, in->at, in->failed};
}

static inline uint64_t cursor_little_endian(struct cursor *in, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(in, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    return (uint8_t)cursor_little_endian(in, 1);
}

static inline uint16_t cursor_u16le(struct cursor *in)
{
    return (uint16_t)cursor_little_endian(in, 2);
}

static inline uint32_t cursor_u32le(struct cursor *in)
{
    return (uint32_t)cursor_little_endian(in, 4);
}

static inline uint64_t cursor_u64le(struct cursor *in)
{
    return cursor_little_endian(in, 8);
}

// Seven bits a byte, lowest first, as in protobuf and DWARF's ULEB128.
static inline uint64_t cursor_varint(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return in->failed ? 0 : value;
    }
    in->failed = true;
    return 0;
}

// Maps 0, -1, 1, -2 to 0, 1, 2, 3, so that a small signed number makes a short varint.
static inline uint64_t zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

MUST_CHECK static inline struct error *cursor_check(const struct cursor *in, const char *what)
{
    if (!in->failed)
        return NULL;
    return error_as(ERROR_CUT_SHORT,
                    error_new("byte %zu: %s is cut short", cursor_offset(in), what));
}
