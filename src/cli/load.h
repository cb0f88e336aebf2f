// From the inputs on a command line to runs.
#pragma once

#include "cli/command.h"
#include "cli/options/view.h"
#include "cli/paths.h"
#include "profile/profile.h"

// Gets each run in the order of the inputs, one at a time, on any thread. The run is freed
// afterwards. The caller puts the input's name before errors and warnings.
typedef struct error *profile_user(void *arg, struct profile *profile, struct warnings *warnings);

// Reads the inputs, several at once, showing progress. An input without samples is an error,
// unless the options accept it.
MUST_CHECK struct error *load_profiles(struct invocation *invocation,
                                       const struct load_options *options,
                                       const struct path_list *paths,
                                       const struct profile_needs *needs, profile_user *use,
                                       void *arg);

// Says why a view leaves nothing of a run, in a text to free. `zero_metric` is NO_ID unless the
// view kept samples, all of which have 0 for it.
char *load_explain_emptiness(const struct profile *profile, const struct view *view,
                             uint32_t zero_metric);
MUST_CHECK struct error *load_nothing_left_error(const struct path_list *paths, const char *why);
