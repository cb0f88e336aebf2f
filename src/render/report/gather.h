// Sums the inputs of one side of a report into one run, with their health.
#pragma once

#include "analysis/health.h"
#include "analysis/view.h"
#include "model/merge.h"

// Says which of several inputs an event came from.
#define LABEL_INPUT "input"

// Set the first three, and call gathering_start. Without that, it is still safe to deinit.
struct gathering {
    const struct view *view; // which samples and frames are kept
    const char *metric;      // that becomes the default; may be NULL
    str_list inputs;         // the names of all that will be added, in order, and borrowed

    struct merger merger; // each input's times count from its own start
    struct health health;
    int64_t end_ns; // of the longest input that states its length
};

void gathering_start(struct gathering *gathering);
void gathering_deinit(struct gathering *gathering);

// What the runs that are added must have kept.
struct run_needs gathering_needs(const struct view *view);

// Adds the next input. The run keeps its stacks and values, but its clock and labels may change.
MUST_CHECK struct error *gathering_add(struct gathering *gathering, struct run *run,
                                       struct warnings *warnings);
