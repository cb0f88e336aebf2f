// The options that name a store, and tag the runs that go into it.
#pragma once

#include "cli/commands/command.h"
#include "load/storing.h"

extern const struct option_group tag_option_group; // fills a struct run_tags

// Reads the sources and adds each as a run, with a note on the result.
MUST_CHECK struct error *store_sources(struct invocation *invocation, struct store_filler *filler,
                                       const struct source_list *sources,
                                       const struct load_options *options,
                                       const struct run_tags *tags);
