// Columns of 64-bit numbers, coded so that zstd packs them well.
//
// A coding turns each number into a small code. The codes are then split into planes: the lowest
// byte of each, then the next byte of each, so that every plane has statistics of its own.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cursor.h"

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
