// Finds what a mistyped word was meant to be.
#pragma once

#include <stddef.h>

#include "base/str.h"

// Set `word`; the rest starts as zeros.
struct spelling_hint {
    struct str word;
    const char *nearest; // NULL while nothing is near enough
    size_t distance;
};

void spelling_hint_offer(struct spelling_hint *hint, const char *candidate);
