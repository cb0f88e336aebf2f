// Writes the system metrics of one run, or of two side by side.
//
// The caller gathers the series, findings and settings to show into a *listing*. Text, for people,
// starts with the findings and summarizes each series in a row with a sparkline. JSON and CSV, for
// programs, give every value.
#pragma once

#include "io/output.h"
#include "profile/expansion.h"
#include "system/findings.h"
#include "system/series.h"
#include "json/writer.h"

// The runs are borrowed. Each array's second side is NULL or empty for a single run.
struct system_listing {
    const char *names[SIDE_COUNT];
    const struct profile *runs[SIDE_COUNT];
    const struct system *systems[SIDE_COUNT]; // of those runs
    series_pair_list pairs;
    finding_list findings[SIDE_COUNT], shifts; // of each run, and between them
    struct settings_survey settings;

    // For text.
    unsigned max_instances; // of a measure; 0 for all
    size_t hidden_count;    // of series that are all zero
    bool shows_settings;    // and not only those of the machine
};

static inline size_t system_listing_sides(const struct system_listing *listing)
{
    return listing->runs[SIDE_NEW] ? SIDE_COUNT : 1;
}

void system_write_text(const struct system_listing *listing, bool has_colour,
                       struct output *output);
void system_write_json(const struct system_listing *listing, struct output *output);
void system_write_csv(const struct system_listing *listing, struct output *output);

// A run keeps only what changed, but JSON and CSV give every series a value at every time.
struct expansion system_data_expansion(const struct system_listing *listing, bool is_csv);

// What each collector cost, as an array.
void system_put_costs(const struct system *system, const char *key, struct json_writer *json);
