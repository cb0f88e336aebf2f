// Reads and writes the fields of Protocol Buffers.

#include "formats/pprof/proto.h"

struct cursor proto_bytes(struct cursor *in, const struct proto_field *field)
{
    in->failed |= field->wire != WIRE_BYTES;
    return in->failed ? *in : field->bytes;
}

uint64_t proto_number(struct cursor *in, const struct proto_field *field)
{
    in->failed |= field->wire != WIRE_VARINT;
    return field->value;
}

void proto_append_numbers(struct cursor *in, const struct proto_field *field, number_list *numbers)
{
    if (field->wire != WIRE_BYTES) {
        VEC_PUSH(numbers, proto_number(in, field));
        return;
    }
    struct cursor packed = field->bytes;
    VEC_RESERVE(numbers, cursor_left(&packed));
    uint64_t *next = numbers->items + numbers->len;
    while (cursor_left(&packed)) {
        const uint8_t *at = packed.at; // a copy can stay in a register
        for (const uint8_t *last = packed.end - 1; at < last && is_short_varint(at);)
            *next++ = take_short_varint(&at);
        packed.at = at;
        if (cursor_left(&packed))
            *next++ = cursor_varint(&packed);
    }
    numbers->len = (size_t)(next - numbers->items);
    in->failed |= packed.failed;
}

uint32_t proto_read_flat(struct cursor *in, uint64_t *values, size_t count)
{
    uint32_t present = 0;
    memset(values, 0, count * sizeof *values);
    for (struct proto_field field; proto_next(in, &field);) {
        if (field.number >= count)
            continue;
        values[field.number] = proto_number(in, &field);
        present |= 1U << field.number;
    }
    return present;
}

struct error *proto_check(const struct cursor *in, const char *what)
{
    if (!in->failed)
        return NULL;
    return error_new("byte %zu: %s is cut short or malformed", cursor_offset(in), what);
}

void proto_put_explicit(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_add_varint(out, field << 3 | WIRE_VARINT);
    buffer_add_varint(out, value);
}

void proto_put_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (value)
        proto_put_explicit(out, field, value);
}

void proto_put_bytes(struct buffer *out, unsigned field, struct str bytes)
{
    buffer_add_varint(out, field << 3 | WIRE_BYTES);
    buffer_add_varint(out, bytes.len);
    buffer_add(out, bytes);
}

void proto_put_numbers(struct buffer *out, unsigned field, const number_list *numbers)
{
    if (numbers->len == 1) { // a byte shorter than packed
        proto_put_explicit(out, field, numbers->items[0]);
    } else if (numbers->len) {
        size_t start = proto_begin(out, field);
        VEC_EACH (number, numbers)
            buffer_add_varint(out, *number);
        proto_end(out, start);
    }
}

// One byte is set aside for the length, and the bytes are moved if it needs more.
size_t proto_begin(struct buffer *out, unsigned field)
{
    buffer_add_varint(out, field << 3 | WIRE_BYTES);
    buffer_add_char(out, 0);
    return out->len;
}

void proto_end(struct buffer *out, size_t start)
{
    size_t size = out->len - start, extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7)
        extra++;
    if (extra) {
        VEC_RESERVE(out, extra);
        memmove(out->items + start + extra, out->items + start, size);
    }
    out->len = start - 1;
    buffer_add_varint(out, size);
    out->len += size;
}

void proto_put_flat(struct buffer *out, unsigned field, const uint64_t *values, size_t count)
{
    size_t start = proto_begin(out, field);
    for (unsigned number = 1; number < count; number++)
        proto_put_number(out, number, values[number]);
    proto_end(out, start);
}
