// The numbers and strings that a JDK Flight Recorder file is made of.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

// Seven bits a byte, lowest first, except that a ninth byte gives all of its eight.
static inline uint64_t jfr_number(struct cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return value | (uint64_t)cursor_u8(in) << 56;
}

// The number of things that follow, each of at least one byte.
static inline uint64_t jfr_count(struct cursor *in)
{
    uint64_t count = jfr_number(in);
    in->failed |= count > cursor_left(in);
    return in->failed ? 0 : count;
}

// Adds the string to `text` as UTF-8, or passes over it if that is NULL. Returns 0, or for a string
// that is in the pool of constants, its key.
uint64_t jfr_string(struct cursor *in, struct buffer *text);
