// The wire format of Protocol Buffers (protobuf.dev/programming-guides/encoding), as far as pprof
// uses it.
//
// A message is a series of fields. Each starts with a varint that holds the field's number and its
// wire type, and the wire type says how long the value is. A nested message is a field of bytes. A
// list of numbers is either repeated fields, or one field of bytes in which they are "packed".
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cursor.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct proto_field {
    uint64_t number;
    enum wire_type wire;
    uint64_t value;      // of a varint
    struct cursor bytes; // of the others
};

// Most varints in a profile have one or two bytes. These two need two bytes to look at.
static inline bool is_short_varint(const uint8_t *at)
{
    return (at[0] & at[1]) < 0x80;
}

static inline uint64_t take_short_varint(const uint8_t **at)
{
    uint64_t first = (*at)[0], second = (*at)[1], has_second = first >> 7;
    *at += 1 + has_second;
    return (first & 0x7f) | (second & -has_second) << 7;
}

static inline uint64_t proto_varint(struct cursor *in)
{
    return LIKELY(cursor_left(in) >= 2 && is_short_varint(in->at)) ? take_short_varint(&in->at)
                                                                   : cursor_varint(in);
}

// Returns false at the end of the message, or having failed `in` where it is malformed.
static inline bool proto_next(struct cursor *in, struct proto_field *field)
{
    if (!cursor_left(in))
        return false;
    uint64_t key = proto_varint(in);
    *field = (struct proto_field){.number = key >> 3, .wire = (enum wire_type)(key & 7)};
    if (field->wire == WIRE_VARINT)
        field->value = proto_varint(in);
    else if (field->wire == WIRE_BYTES)
        field->bytes = cursor_part(in, proto_varint(in));
    else if (field->wire == WIRE_FIXED64 || field->wire == WIRE_FIXED32)
        field->bytes = cursor_part(in, field->wire == WIRE_FIXED64 ? 8 : 4);
    else
        in->failed = true;
    in->failed |= !field->number;
    return !in->failed;
}

// These take a field of the message `in`, and fail that if the field is of another kind.
struct cursor proto_bytes(struct cursor *in, const struct proto_field *field);
uint64_t proto_number(struct cursor *in, const struct proto_field *field);
void proto_append_numbers(struct cursor *in, const struct proto_field *field, number_list *numbers);

// Reads a message whose fields below `count` are all single varints into `values`, by field number.
// Returns a bit for each that was present.
uint32_t proto_read_flat(struct cursor *in, uint64_t *values, size_t count);

MUST_CHECK struct error *proto_check(const struct cursor *in, const char *what);

// A zero is left out, as proto3 does, unless it is `explicit`.
void proto_put_number(struct buffer *out, unsigned field, uint64_t value);
void proto_put_explicit(struct buffer *out, unsigned field, uint64_t value);
void proto_put_bytes(struct buffer *out, unsigned field, struct str bytes);
void proto_put_numbers(struct buffer *out, unsigned field, const number_list *numbers);

// What is added to `out` between these two becomes the field's bytes.
size_t proto_begin(struct buffer *out, unsigned field);
void proto_end(struct buffer *out, size_t start);

// The opposite of proto_read_flat.
void proto_put_flat(struct buffer *out, unsigned field, const uint64_t *values, size_t count);
