// Adds the chunks of system metrics to a profile, as far as it needs them.
#pragma once

#include "formats/scorch/chunk.h"
#include "profile/profile.h"

// The profile's ids for the file's, which skip ahead where a chunk was lost.
struct id_map {
    number_list file_ids; // ascending; the place of each is the profile's id
    uint64_t next;        // of the file's
};

// Set `profile`; the rest starts as zeros.
struct system_reader {
    struct profile *profile;
    struct id_map measures, series;
    uint64_t next_tick;
    int64_t last_tick_ns;
    bool may_have_lost; // the file is damaged, so that an id may lead nowhere
    id_list seen;       // series that have been present since ticks were last lost
    VEC(bool) is_seen;  // by series
};

void system_reader_deinit(struct system_reader *reader);

// Whether a chunk of one of the three types has to be unpacked and added. Notes it either way.
bool system_reader_wants(struct system_reader *reader, const struct chunk *chunk);

// About how many bytes adding it would cost beyond its own, to be held against the limit on
// unpacking: a series takes a few bytes in a file, and hundreds in memory.
uint64_t system_reader_cost(const struct chunk *chunk, struct str payload);

MUST_CHECK struct error *system_reader_add(struct system_reader *reader, const struct chunk *chunk,
                                           struct str payload);
