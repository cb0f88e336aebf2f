// Decoding, encoding and measuring UTF-8 that may not be valid.
//
// Names from a profile keep their bytes as they are, so that they survive a conversion. They are
// made valid and harmless only when they are shown, by utf8_add_printable or a writer's own
// escapes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/str.h"

enum { UTF8_REPLACEMENT = 0xfffd };

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

// Files that were joined by cat keep their marks, each at the start of a line.
static inline struct str utf8_without_mark(struct str line)
{
    bool has_mark = str_starts_with(line, UTF8_BYTE_ORDER_MARK);
    return has_mark ? str_skip(line, strlen(UTF8_BYTE_ORDER_MARK)) : line;
}

// Removes and returns the first character of `rest`, which must not be empty. A byte that starts
// no valid character gives UTF8_REPLACEMENT.
uint32_t utf8_take(struct str *rest);

void utf8_add(struct buffer *buffer, uint32_t character);

static inline bool utf16_is_high_surrogate(uint32_t unit)
{
    return unit >> 10 == 0xd800 >> 10;
}

// Returns the character that starts with a UTF-16 code unit. It is above UINT16_MAX if `next`
// completes a surrogate pair, and is used up. An unpaired surrogate gives UTF8_REPLACEMENT.
uint32_t utf16_decode(uint32_t unit, uint32_t next);

// Whether a terminal would act on the character instead of showing it.
static inline bool utf8_is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0);
}

// Adds `text` as valid UTF-8, with control characters escaped like "\x1b".
void utf8_add_printable(struct buffer *buffer, struct str text);

// The length of the sequence that sets a colour at the start of `text`, or 0.
size_t colour_code_length(struct str text);

// The number of characters.
size_t utf8_length(struct str text);

// The number of columns that the text takes in a fixed-width font, according to wcwidth.
size_t utf8_width(struct str text);

// The first `count` characters, or all if there are fewer.
struct str utf8_first(struct str text, size_t count);
