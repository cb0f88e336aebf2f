// Sums the inputs of one side of a report into one profile, with their health and system metrics.
#pragma once

#include "profile/merge.h"
#include "query/view.h"
#include "system/findings.h"
#include "views/health.h"

// Says which of several inputs an event came from.
#define LABEL_INPUT "input"

// Set the first five, and call report_input_start. Without that, it is still safe to deinit.
struct report_input {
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

void report_input_start(struct report_input *report_input);
void report_input_deinit(struct report_input *report_input);

// What the runs that are added must have kept.
struct profile_needs report_input_needs(const struct view *view);

// Adds the next input. The profile keeps its stacks and values, but its labels may change.
MUST_CHECK struct error *report_input_add(struct report_input *report_input,
                                          struct profile *profile, struct warnings *warnings);

// Call it after report_input_add, once nothing else needs the profile's system metrics. May take
// them.
void report_input_take_system(struct report_input *report_input, struct profile *profile);
