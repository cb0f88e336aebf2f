// A profile: all that one recording or one input file holds.
//
// Text is held as ids into `strings`, where 0 is the empty text and stands for "unknown". The
// tables are filled and read through locations.h, labels.h, samples.h, facts.h and system.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/context.h"
#include "base/hash.h"
#include "base/intern.h"
#include "base/str.h"
#include "base/vec.h"
#include "profile/labels.h"
#include "profile/locations.h"
#include "profile/metadata.h"
#include "profile/samples.h"
#include "profile/stacks.h"
#include "profile/system/system.h"

// From the start of the profile, with `to_ns` left out.
struct time_range {
    bool is_set;
    int64_t from_ns, to_ns;
};

// What a command will look at. The profile drops the rest as it is filled and sums samples that
// then look alike, so that memory follows the number of distinct stacks and not the size of the
// input.
struct profile_needs {
    bool events;    // each sample on its own, in order, with its time
    bool addresses; // locations that differ only by address kept apart; readers may rely on this
    bool lines;     // files and lines, where they would have to be looked up
    bool all_labels;
    const struct str *labels; // the keys to keep otherwise, beside `comm` and the default root
    size_t label_count;
    struct time_range time;
    struct system_needs system;
    bool skips_samples; // a reader may then count them all as out of range
};

#define PROFILE_NEEDS_EVERYTHING                \
    ((struct profile_needs){.events = true,     \
                            .addresses = true,  \
                            .lines = true,      \
                            .all_labels = true, \
                            .system = {SYSTEM_SETTINGS | SYSTEM_READINGS}})

struct profile {
    struct profile_needs needs;
    const struct limits *limits; // of the context that it was read under
    const char *format;          // the id of the format that it was read from
    const char *if_no_lines;     // how that format can be given files and lines; may be NULL
    bool is_complete;            // false if the input was cut short or damaged
    uint32_t default_root;       // the labels shown as root frames: keys joined by commas

    struct intern_table strings;
    struct location_tables code;
    struct stack_table stacks; // of locations
    struct label_tables labels;
    struct sample_table samples;
    metadata_list metadata;
    struct index metadata_index; // by key
    struct system system;
};

// `needs->labels` is borrowed for as long as the profile is being filled.
void profile_init(struct profile *profile, const struct profile_needs *needs);
void profile_deinit(struct profile *profile);

// Frees the large indexes that only adding samples needs. One added later starts a new row.
void profile_end_filling(struct profile *profile);

static inline uint32_t profile_intern(struct profile *profile, struct str text)
{
    return intern_add(&profile->strings, text);
}

// The text lives as long as the profile, and is followed by a NUL.
static inline struct str profile_string(const struct profile *profile, uint32_t id)
{
    return intern_get(&profile->strings, id);
}

// Whether every id in every table points at something. For tests and fuzzers.
bool profile_is_valid(const struct profile *profile);
