#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

const char *buffer_c_str(struct buffer *buffer)
{
    VEC_RESERVE(buffer, 1);
    buffer->items[buffer->len] = '\0';
    return buffer->items;
}

void buffer_add_repeated(struct buffer *buffer, char c, size_t count)
{
    VEC_RESIZE(buffer, buffer->len + count, c);
}

void buffer_add_hex(struct buffer *buffer, struct str bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.len; i++) {
        buffer_add_char(buffer, digits[(uint8_t)bytes.ptr[i] >> 4]);
        buffer_add_char(buffer, digits[bytes.ptr[i] & 0xf]);
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = 128;;) {
        VEC_RESERVE(buffer, needed);
        size_t room = buffer->cap - buffer->len;
        va_list arguments;
        va_start(arguments, format);
        int len = vsnprintf(buffer->items + buffer->len, room, format, arguments);
        va_end(arguments);
        if (len < 0)
            memory_exhausted();
        if ((size_t)len < room) {
            buffer->len += (size_t)len;
            return;
        }
        needed = (size_t)len + 1;
    }
}

void buffer_replace(struct buffer *buffer, size_t start, char from, char to)
{
    for (size_t i = start; i < buffer->len; i++)
        if (buffer->items[i] == from)
            buffer->items[i] = to;
}

void buffer_deinit(struct buffer *buffer)
{
    VEC_FREE(buffer);
}
