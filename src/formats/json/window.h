// The reader's view of its input, for the files that implement reader.h.
#pragma once

#include "formats/json/reader.h"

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

void json_fail_at_limit(struct json_reader *json, enum limit limit);

// Each starts at its token's first byte.
struct str json_scan_string(struct json_reader *json);
void json_skip_string(struct json_reader *json);
void json_skip_number(struct json_reader *json);
