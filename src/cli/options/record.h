// The options of the commands that record: what is sampled, and how runs are repeated. Commands
// that read profiles take them too, and then record the command after "--" into memory.
#pragma once

#include "cli/options/load.h"
#include "experiment/experiment.h"

extern const struct option_group record_option_group; // fills a struct record_options
extern const struct option_group repeat_option_group; // fills a struct experiment_plan

bool record_options_are_default(const struct record_options *options);

// These refuse options that contradict each other.
MUST_CHECK struct error *record_options_check(const struct record_options *options);
MUST_CHECK struct error *profiler_options_check(const struct experiment_plan *plan,
                                                const struct record_options *options);

// Finds the invocation's inputs or, if it has a command after "--", records that.
MUST_CHECK struct error *find_or_record_sources(struct invocation *invocation,
                                                const struct load_options *load,
                                                const struct record_options *record,
                                                struct source_list *sources);

// The same, and then sums them into a zeroed aggregate.
MUST_CHECK struct error *load_or_record_aggregate(struct invocation *invocation,
                                                  const struct load_options *load,
                                                  const struct record_options *record,
                                                  struct aggregate *aggregate);
