// Finds what a mistyped word was meant to be.
#pragma once

#include <stddef.h>

#include "base/str.h"

// Set `word`; the rest starts as zeros.
struct suggestion {
    struct str word;
    const char *nearest; // NULL while nothing is near enough
    size_t distance;
};

void suggestion_offer(struct suggestion *hint, const char *candidate);
