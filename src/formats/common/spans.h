// Turns events that open and close frames, as tracing formats have them, into samples.
//
// Each interval between two events of a thread becomes one sample. It has the stack that was open,
// the time at which the interval began, and the interval's length as its value. Intervals in which
// nothing is open give no sample.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"

struct span_track {
    struct profile *profile;
    uint32_t labels, metric;
    bool is_timed;

    uint32_t stack; // what is open
    bool has_begun;
    int64_t now;
};

// With `is_timed`, positions are nanoseconds on the profile's clock, and not a count such as bytes.
static inline struct span_track span_track_of(struct profile *profile, uint32_t labels,
                                              uint32_t metric, bool is_timed)
{
    return (struct span_track){
        .profile = profile, .labels = labels, .metric = metric, .is_timed = is_timed};
}

// Events come in order; one that lies before the last counts as at the same position. With several
// timed tracks, set the profile's `start_ns` first.
void spans_open(struct span_track *track, int64_t at, uint32_t location);

// Closes the innermost frame, if there is one.
void spans_close(struct span_track *track, int64_t at);

// The location of the innermost frame, or NO_ID.
uint32_t spans_innermost(const struct span_track *track);
