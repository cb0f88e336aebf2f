// Sums the inputs of one side of a report into one run, with their health and system metrics.
#pragma once

#include "analysis/health.h"
#include "analysis/system/conditions.h"
#include "analysis/view.h"
#include "model/merge.h"

// Says which of several inputs an event came from.
#define LABEL_INPUT "input"

// Set the first five, and call gathering_start. Without that, it is still safe to deinit.
struct gathering {
    const struct view *view; // which samples and frames are kept
    const char *metric;      // that becomes the default; may be NULL
    str_list inputs;         // the names of all that will be added, in order, and borrowed
    enum side side;
    struct conditions *conditions; // which both sides share

    struct merger merger; // each input's times count from its own start
    struct health health;
    int64_t end_ns; // of the longest input that states its length

    // Of the first input that has any.
    struct system system;
    size_t system_input;
    int64_t system_start_ns;
};

void gathering_start(struct gathering *gathering);
void gathering_deinit(struct gathering *gathering);

// What the runs that are added must have kept.
struct run_needs gathering_needs(const struct view *view);

// Adds the next input. The run keeps its stacks and values, but its labels may change.
MUST_CHECK struct error *gathering_add(struct gathering *gathering, struct run *run,
                                       struct warnings *warnings);

// Call it after gathering_add, once nothing else needs the run's system metrics. May take them.
void gathering_take_system(struct gathering *gathering, struct run *run);
