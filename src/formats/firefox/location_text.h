// The one string in which a Gecko profile says all about a function.
#pragma once

#include <stdint.h>

#include "base/str.h"

struct location_text {
    struct str function, file, library;
    uint32_t line; // of native code where it ran, and of JavaScript where its function starts
};

// Takes "f (in lib)", with " + 12" or " (file:3)" after it; "f (url:3:7)[source]" and "url:3:7",
// with or without the last two parts; and anything else as a label.
struct location_text location_text_parse(struct str text);
