// Statistics of system metrics over time, and their order for display.
//
// A *series* is one measure of one instance, such as the latency of the disk sda. Its values lie in
// the *slots* of the run's timeline (profile/system/), each of which covers one or more ticks. The
// first half of this file summarizes a series, and needs a run that was read with its timeline. The
// second half lists the series of one run, or pairs up those of two, in the order to show them.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"
#include "profile/system/system.h"
#include "stats/two_sample.h"

// All but `slot_count` are NaN for a series that never had a value.
struct series_summary {
    size_t slot_count; // that have a value
    double mean, low, high;
    double p50, p90, p99; // by time; of a random tick from each slot, if the timeline was thinned
    double total;         // all that a counter rose by; for others, the sum of their values
};

struct series_summary series_summarize(const struct system *system, uint32_t series);

// This takes constant time, and gives NaN if there was no value.
double series_mean_value(const struct system *system, uint32_t series);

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

// The mean of the slots from `first` up to `end`. Gives the seconds that had a value.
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

#define COLLECTOR_PROCESSES "processes"

struct series_pair {
    uint32_t ids[SIDE_COUNT]; // NO_ID on a side that lacks it
    uint32_t group;           // the same for all instances of a measure
    uint32_t rank;      // 0 for the whole machine; instances count from 1, the most used first
    double use;         // in the run that used it most: a counter's total, or else the mean
    bool has_namesakes; // it is a process on both sides, and not the only one of its name
};

typedef VEC(struct series_pair) series_pair_list;

// Fills an empty list. The second side may be NULL. Collectors and their measures keep the order in
// which they were recorded, with the recorder last. Processes pair up by name, and namesakes in
// order of CPU time, since their ids differ between runs.
void series_pairs_list(const struct system *const sides[SIDE_COUNT], bool with_zero,
                       series_pair_list *pairs);

// Ranks a list afresh after some were taken out of it.
void series_pairs_rank(const struct system *const sides[SIDE_COUNT], bool with_zero,
                       series_pair_list *pairs);
void series_pairs_deinit(series_pair_list *pairs);

// The text lives as long as the run.
struct series_names {
    struct str collector, name, instance, unit, help, unavailable;
};

struct series_names series_names_of(const struct system *system, uint32_t series);

// Those of its first side that has it. A process that is on both loses its id.
struct series_names series_pair_names(const struct system *const sides[SIDE_COUNT],
                                      const struct series_pair *pair);

// Adds the instance for people to read. Such a process keeps both ids if it needs them to be told
// from another: "worker/812 vs 944".
void series_pair_print_instance(struct buffer *text, const struct system *const sides[SIDE_COUNT],
                                const struct series_pair *pair);
