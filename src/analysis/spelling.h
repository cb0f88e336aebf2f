// Spells a run's frames and root labels as a view wants them. The spelling is also the identity:
// frames that are spelled alike merge.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/space.h"
#include "analysis/view.h"
#include "base/buffer.h"
#include "model/run.h"

// One frame of one location, or one root label.
struct spelled_frame {
    uint32_t name;     // in the space; NO_ID for a frame that this view doesn't show
    uint32_t function; // in the space too: its short name, whatever the view merges by
    uint32_t location; // NO_ID for a label
    uint32_t depth;    // among the location's frames
};

// Neighbours in the speller's `frames`, outermost first.
struct spelled_range {
    uint32_t first; // NO_ID until it has been spelled
    uint32_t count;
    uint32_t first_name; // of a location; a copy, since most have no other frame to look at
};

// Set the first three; the rest starts as zeros.
struct speller {
    const struct run *run;
    const struct view *view;
    struct space *space;

    VEC(struct spelled_frame) frames;
    VEC(struct spelled_range) by_location[2]; // for other threads, and for Java's
    bool found_detail;                        // whether any frame had what the view merges by
    struct buffer text;
};

// Call this first.
void speller_start(struct speller *speller);
void speller_deinit(struct speller *speller);

struct spelled_range speller_spell_location(struct speller *speller, uint32_t location,
                                            bool is_java);

// Spells a location once, and afterwards remembers it.
static inline struct spelled_range speller_location(struct speller *speller, uint32_t location,
                                                    bool is_java)
{
    struct spelled_range range = speller->by_location[is_java].items[location];
    return LIKELY(range.first != NO_ID) ? range
                                        : speller_spell_location(speller, location, is_java);
}

// The root frames of the samples with this label set.
struct spelled_range speller_roots(struct speller *speller, uint32_t labels);

// Whether those samples' symbols are tidied as Java's, which goes by the thread's name.
bool labels_are_of_java(const struct run *run, uint32_t labels);

// Whether a frame's file is a source file, and not a profiler's word for having none.
bool source_is_known(struct str file, uint32_t line, struct str module);
