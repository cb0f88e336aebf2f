// The options that name a store, and tag the runs that go into it.
#pragma once

#include "cli/commands/command.h"
#include "experiment/experiment.h"
#include "load/storing.h"

extern const struct option_group tag_option_group; // fills a struct run_tags

// Reads the sources and adds each as a run, with a note on the result.
MUST_CHECK struct error *store_sources(struct invocation *invocation, struct store_filler *filler,
                                       const struct source_list *sources,
                                       const struct load_options *options,
                                       const struct run_tags *tags);

// Whether a command that records is to store its runs. The variable alone doesn't ask for that.
bool wants_to_store(const struct invocation *invocation, const struct run_tags *tags);

// If so, the first finds a store that can't be used before any time is spent on runs, and the
// second adds them. With several variants, each run gets the tag `variant`.
MUST_CHECK struct error *store_try_first(const struct invocation *invocation,
                                         const struct run_tags *tags);
MUST_CHECK struct error *store_experiment(struct invocation *invocation,
                                          const struct experiment *experiment,
                                          const struct run_tags *tags);
