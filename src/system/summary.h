// The values of one series, and their statistics. The run must have its history.
#pragma once

#include "profile/profile.h"

// All but `slot_count` are NaN for a series that never had a value.
struct series_summary {
    size_t slot_count; // that have a value
    double mean, low, high;
    double p50, p90, p99; // by time; of a random tick from each slot, if the history was thinned
    double total;         // all that a counter rose by; for others, the sum of their values
};

struct series_summary series_summarize(const struct system *system, uint32_t series);

// These two cost nothing. The mean is NaN if there was no value.
double series_mean_value(const struct system *system, uint32_t series);
bool series_is_all_zero(const struct system *system, uint32_t series); // gaps aside

// Gives a value for each slot, with NaN for a gap.
void series_values(const struct system *system, uint32_t series, double *values);

// NaN for a gap.
struct series_bin {
    double mean, low, high;
};

// Shares the slots out among `count` bins, at most one for each: bin i starts at slot
// series_bin_start(..., i). The extremes are those of single ticks, so peaks stay.
void series_thin(const struct system *system, uint32_t series, size_t count,
                 struct series_bin *bins);

static inline size_t series_bin_start(const struct system *system, size_t count, size_t bin)
{
    return bin * system->timeline.slots.len / count;
}

// The mean over time of the slots from `first` up to `end`. Gives the seconds that had a value.
double series_mean_between(const struct system *system, uint32_t series, size_t first, size_t end,
                           double *seconds);

// For how many seconds the value was at least `level`.
double series_seconds_above(const struct system *system, uint32_t series, double level);

// The seconds that the ticks cover.
static inline double system_seconds(const struct system *system)
{
    return system->timeline.elapsed_s;
}

// A time on the samples' clock, such as a slot's, from the start of the run; never below 0.
int64_t profile_offset_ns(const struct profile *profile, int64_t time_ns);
