// Spells a profile's frames and root labels as a view wants them. The spelling is also the
// identity: frames that are spelled alike merge.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "profile/profile.h"
#include "query/stack_dict.h"
#include "query/view.h"

// One frame of one location, or one root label.
struct frame_name {
    uint32_t name;     // in the dictionary; NO_ID for a frame that this view doesn't show
    uint32_t function; // in the dictionary too: its short name, whatever the view merges by
    uint32_t location; // NO_ID for a label
    uint32_t depth;    // among the location's frames
};

// Neighbours in the speller's `frames`, outermost first.
struct frame_name_range {
    uint32_t first; // NO_ID until it has been spelled
    uint32_t count;
    uint32_t first_name; // of a location; a copy, since most have no other frame to look at
};

// Set the first three; the rest starts as zeros.
struct frame_namer {
    const struct profile *profile;
    const struct view *view;
    struct stack_dict *dict;

    VEC(struct frame_name) frames;
    VEC(struct frame_name_range) by_location;
    bool found_detail; // whether any frame had what the view merges by
    struct buffer text;
};

// Call this first.
void frame_namer_start(struct frame_namer *namer);
void frame_namer_deinit(struct frame_namer *namer);

struct frame_name_range frame_namer_name_location(struct frame_namer *namer, uint32_t location);

// Spells a location once, and afterwards remembers it.
static inline struct frame_name_range frame_namer_location(struct frame_namer *namer,
                                                           uint32_t location)
{
    struct frame_name_range range = namer->by_location.items[location];
    return LIKELY(range.first != NO_ID) ? range : frame_namer_name_location(namer, location);
}

// The root frames of the samples with this label set.
struct frame_name_range frame_namer_roots(struct frame_namer *namer, uint32_t labels);

// Whether a frame's file is a source file, and not a profiler's word for having none.
bool source_is_known(struct str file, uint32_t line, struct str module);
