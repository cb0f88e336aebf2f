// Loads what an HTML report shows of its sources.
//
// A report has one side, or two for a comparison. The sources of a side are summed into one
// profile that keeps its single events, together with their health. Each source's system metrics
// are kept apart.
#pragma once

#include "load/loader.h"
#include "system/findings.h"
#include "views/health.h"

// Says which of several inputs an event came from.
#define LABEL_INPUT "input"

// The system metrics of one input.
struct report_system {
    struct system system;
    size_t input;     // its place in `inputs`
    int64_t start_ns; // of its samples
};

// One side of a report.
struct report_input {
    const struct view *view; // which samples and frames are kept
    const char *metric;      // that becomes the default; may be NULL
    str_list inputs;         // the names of all that will be added, in order, and borrowed
    enum side side;
    struct conditions *conditions; // which both sides share

    struct merger merger; // each input's times count from its own start
    struct health health;
    int64_t end_ns; // of the longest input that states its length

    VEC(struct report_system) systems; // of the first inputs that have any
};

// A zeroed struct is safe to deinit.
struct report_inputs {
    struct report_input sides[SIDE_COUNT];
    size_t side_count;
    struct conditions conditions;
};

// Prepares a side for each list of sources. It borrows the lists and the options.
void report_inputs_init(struct report_inputs *inputs, const struct source_list *sides,
                        size_t side_count, const struct load_options *options);
void report_inputs_deinit(struct report_inputs *inputs);

// Fills a zeroed struct with a single side. load_runs fills the two sides of a comparison.
MUST_CHECK struct error *load_report_inputs(const struct source_list *sources,
                                            const struct load_options *options,
                                            struct report_inputs *inputs, struct context *context);

// What the profiles that are added must have kept.
struct profile_needs report_input_needs(const struct view *view);

// Adds the next input. The profile keeps its stacks and values, but its labels may change.
MUST_CHECK struct error *report_input_add(struct report_input *input, struct profile *profile,
                                          struct warnings *warnings);

// Call it after report_input_add, once nothing else needs the profile's system metrics. May take
// them.
void report_input_take_system(struct report_input *input, struct profile *profile);
