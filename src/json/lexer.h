// The lower half of the JSON reader: its window on the input, its failures, and the tokens for
// strings and numbers. Only json/ includes this.
//
// The window holds a fixed amount of the input, and is followed by a NUL and some padding. Scanning
// loops therefore need no bounds check: they stop at the NUL, and only then ask for a refill.
#pragma once

#include <endian.h>

#include "json/reader.h"

#define JSON_EACH_BYTE(byte) (UINT64_MAX / 0xff * (byte))

// Eight bytes, the first lowest. They may start anywhere up to `end`.
static inline uint64_t json_load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

// Tries to have `size` bytes between `at` and `end`, and says whether they are. It moves both.
bool json_refill(struct json_reader *json, size_t size);

static inline bool json_need(struct json_reader *json, size_t size)
{
    return LIKELY((size_t)(json->end - json->at) >= size) || json_refill(json, size);
}

char json_skip_space(struct json_reader *json);

// Stops at the next byte that is not white space, and returns it. At the end that is a NUL.
static inline char json_next_char(struct json_reader *json)
{
    if (LIKELY(*json->at > ' '))
        return *json->at;
    return json_skip_space(json);
}

// Fails because the byte at hand, or the end, is not what was `expected`.
void json_fail_expecting(struct json_reader *json, const char *expected);

// As json_fail, with an error of any kind, which it takes over.
void json_fail_as(struct json_reader *json, struct error *cause);

// Powers of ten, by exponent.
extern const int32_t json_scales[10];

// Each starts at its token's first byte.
struct str json_copy_string(struct json_reader *json);
void json_skip_string(struct json_reader *json);
void json_skip_number(struct json_reader *json);

// The first quote, backslash or control character. The window's NUL is one.
static inline const char *json_find_special(const char *at)
{
    for (;; at += sizeof(uint64_t)) {
        uint64_t word = json_load_word(at);
        // Flipping bit 1 puts the quote just above the control characters. A subtraction borrows
        // at each byte that is sought, which can spoil only the bytes after it.
        uint64_t borrows = ((word ^ JSON_EACH_BYTE(2)) - JSON_EACH_BYTE(0x21)) |
                           ((word ^ JSON_EACH_BYTE('\\')) - JSON_EACH_BYTE(1));
        uint64_t found = borrows & ~word & JSON_EACH_BYTE(0x80);
        if (found)
            return at + (unsigned)__builtin_ctzll(found) / 8;
    }
}

// As json_copy_string, but most strings can stay in the window.
static inline struct str json_scan_string(struct json_reader *json)
{
    const char *start = json->at + 1;
    const char *special = json_find_special(start);
    if (UNLIKELY(*special != '"'))
        return json_copy_string(json);
    json->at = special + 1;
    return str_between(start, special);
}
