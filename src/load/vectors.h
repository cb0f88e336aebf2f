// Reads sources into vectors, which have one value for each stack.
//
// Every profile becomes a vector in the same way: a metric is chosen, which must measure the same
// thing in all of them, and the samples are projected through the view. What differs is where the
// vectors go. An aggregate is their sum. A survey is their sum with a list of what else the sources
// hold. A run set keeps each vector apart, as one run of a comparison.
#pragma once

#include "compare/run_set.h"
#include "load/report_input.h"
#include "views/contention.h"
#include "views/summary.h"

// Adds the sources to `sum`, which may end up empty. Sums that are loaded by one loader into one
// dictionary can be combined with each other.
MUST_CHECK struct error *loader_sum(struct loader *loader, const struct source_list *sources,
                                    struct stack_dict *dict, struct vector *sum);

struct aggregate {
    struct stack_dict dict;
    struct vector vector;
    // If every source is a differential profile and no metric was chosen, `vector` has the later
    // values and `before` the earlier ones, with the same entries in the same order.
    bool has_before;
    struct vector before;
    struct contention contention; // sorted; empty unless the options ask for it
};

// Whether an aggregate is the same if made from a store's sums; see `wants_sum` in load/sources.h.
bool view_needs_only_sums(const struct view *view);

// Fills a zeroed aggregate.
MUST_CHECK struct error *load_aggregate(const struct source_list *sources,
                                        const struct load_options *options,
                                        struct aggregate *aggregate, struct context *context);
void aggregate_deinit(struct aggregate *aggregate);

struct survey {
    struct aggregate sum;
    struct inventory inventory;
    struct health health;           // sorted
    bool is_sampled;                // by the kernel, so that good health is worth reporting
    struct intern_table collectors; // the names of those that gave system metrics
    uint64_t series_count, tick_count, setting_count;
};

// Fills a zeroed survey. It is no error if the view drops every sample.
MUST_CHECK struct error *load_survey(const struct source_list *sources,
                                     const struct load_options *options, struct survey *survey,
                                     struct context *context);
void survey_deinit(struct survey *survey);

// The two sides of a comparison.
struct loaded_runs {
    struct run_set set;
    struct conditions conditions; // of the machine, during each side's runs
};

// Fills a zeroed struct with a run for each source, and normalizes names so that the sides match.
// Each profile is also added to `report`, unless that is NULL. Runs that don't count are left out;
// see load/screening.h. The runs and the report borrow the options.
//
// If the options accept wall time alone, the runs are meant for a statistical test. Then the view
// may drop the samples of every run that states its wall time, but of no other.
MUST_CHECK struct error *load_runs(const struct source_list sides[SIDE_COUNT],
                                   const struct load_options *options, struct loaded_runs *runs,
                                   struct report_inputs *report, struct context *context);
void loaded_runs_deinit(struct loaded_runs *runs);
