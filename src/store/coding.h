// The few kinds of field that a store's blobs are made of, beside varints. ClickHouse's RowBinary
// format has the same ones.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

static inline void put_fixed(struct buffer *out, uint64_t number, size_t size)
{
    uint64_t bytes = htole64(number);
    buffer_add_bytes(out, &bytes, size);
}

static inline void put_u64(struct buffer *out, uint64_t number)
{
    put_fixed(out, number, sizeof number);
}

static inline void put_double(struct buffer *out, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    put_u64(out, bits);
}

static inline double take_double(struct cursor *in)
{
    uint64_t bits = cursor_u64le(in);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static inline void put_text(struct buffer *out, struct str text)
{
    buffer_add_varint(out, text.len);
    buffer_add(out, text);
}

static inline struct str take_text(struct cursor *in)
{
    return cursor_str(in, cursor_varint(in));
}

// The length of a list whose items have a byte or more each.
static inline size_t take_count(struct cursor *in)
{
    uint64_t count = cursor_varint(in);
    in->failed |= count > cursor_left(in);
    return in->failed ? 0 : count;
}
