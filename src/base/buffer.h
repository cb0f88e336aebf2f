// A growable array of bytes, for building text or binary output in memory.
//
// A zeroed buffer is empty. Its content has no NUL at the end until buffer_c_str adds one.
#pragma once

#include <stddef.h>

#include "base/compiler.h"
#include "base/str.h"
#include "base/vec.h"

struct buffer {
    char *items;
    size_t len, cap;
};

static inline void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
    VEC_RESERVE(buffer, size);
    if (size)
        memcpy(buffer->items + buffer->len, bytes, size);
    buffer->len += size;
}

static inline void buffer_add(struct buffer *buffer, struct str text)
{
    buffer_add_bytes(buffer, text.ptr, text.len);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, str_of(text));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    VEC_PUSH(buffer, c);
}

// As cursor_varint reads it.
static inline void buffer_add_varint(struct buffer *buffer, uint64_t number)
{
    VEC_RESERVE(buffer, 10);
    for (; number >= 0x80; number >>= 7)
        buffer->items[buffer->len++] = (char)(number | 0x80);
    buffer->items[buffer->len++] = (char)number;
}

// These two are valid until the buffer next grows.
static inline struct str buffer_str(const struct buffer *buffer)
{
    return (struct str){buffer->items ? buffer->items : "", buffer->len};
}
const char *buffer_c_str(struct buffer *buffer);

void buffer_add_repeated(struct buffer *buffer, char c, size_t count);
void buffer_add_hex(struct buffer *buffer, struct str bytes); // in lower case
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

// Replaces each `from` at or after byte `start`.
void buffer_replace(struct buffer *buffer, size_t start, char from, char to);

void buffer_deinit(struct buffer *buffer);
