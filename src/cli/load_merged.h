// From the inputs to one run that can be written again.
#pragma once

#include "cli/load.h"
#include "profile/merge.h"
#include "query/filter.h"

// Merges what the options keep of the inputs, with all its detail, into a zeroed merger's run. It
// is an error if nothing is left. System metrics are kept if the options accept them alone, which
// they may do only for a single input.
MUST_CHECK struct error *load_merged(struct invocation *invocation,
                                     const struct load_options *options,
                                     const struct path_list *paths, enum filter_style style,
                                     struct merger *merger);
