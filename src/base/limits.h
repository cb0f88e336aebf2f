// How much of an input is put up with: far more than real files have, and little enough that a
// damaged one is refused quickly. Users can raise each.
#pragma once

#include <stdint.h>

#include "base/error.h"

enum limit {
    LIMIT_LINE,     // bytes in a line of text, or in one JSON string
    LIMIT_DEPTH,    // locations in a stack; checked for every reader once it has finished
    LIMIT_NESTING,  // arrays and objects that are open at once
    LIMIT_UNPACKED, // bytes that compressed data unpacks to
    LIMIT_COUNT,
};

// All zeros is the defaults. Readers find the user's in their `struct input`.
struct limits {
    uint64_t chosen[LIMIT_COUNT];
};

uint64_t limits_get(const struct limits *limits, enum limit limit);

// Says that the limit was passed, and how to raise it. The caller adds the place.
MUST_CHECK struct error *limits_error(const struct limits *limits, enum limit limit);

// Fails if `packed` bytes have given too many. The default grows with them, so that a large file
// is never refused for being large.
MUST_CHECK struct error *limits_check_unpacked(const struct limits *limits, uint64_t packed,
                                               uint64_t unpacked);
