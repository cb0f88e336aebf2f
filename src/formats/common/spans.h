// Turns a thread's frames that open and close into samples: one for each stretch between two
// events, at its start and weighed by its length. Stretches with nothing open give none.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"

// Set the first four; the rest starts as zeros.
struct span_track {
    struct profile *profile;
    uint32_t labels, metric;
    bool
        is_timed; // positions are nanoseconds on the profile's clock, and not a count such as bytes

    uint32_t stack; // what is open
    bool has_begun;
    int64_t now;
};

// Events come in order; one that lies before the last counts as at the same position. With several
// timed tracks, set the profile's `start_ns` first.
void spans_open(struct span_track *track, int64_t at, uint32_t location);

// Closes the innermost frame, if there is one.
void spans_close(struct span_track *track, int64_t at);

// The location of the innermost frame, or NO_ID.
uint32_t spans_innermost(const struct span_track *track);
