// Lists the series of one run, or of two side by side, in the order to show them.
#pragma once

#include "profile/system/system.h"
#include "stats/observations.h"

#define COLLECTOR_PROCESSES "processes"

struct series_pair {
    uint32_t ids[SIDE_COUNT]; // NO_ID on a side that lacks it
    uint32_t group;           // the same for all instances of a measure
    uint32_t rank; // 0 for the whole machine; instances count from 1, the most used first
    double use;    // in the run that used it most: a counter's total, or else the mean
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
