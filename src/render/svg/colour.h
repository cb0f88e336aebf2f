// Colours, and the scale on which a change is shown.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/str.h"

struct colour {
    uint8_t red, green, blue;
};

// Adds "rgb(1,2,3)".
void colour_print(struct buffer *buffer, struct colour colour);

// Takes "rgb(1,2,3)" or "#rrggbb".
bool colour_parse(struct str text, struct colour *colour);

// A change of this share of the total, or more, gets the strongest colour.
#define COLOUR_FULL_CHANGE 0.2

// For a change as a share of the total: grey for none, towards red for more and blue for less,
// which stay apart in each kind of colour blindness. The scale is fixed, so noise stays pale.
struct colour colour_of_change(double share);
