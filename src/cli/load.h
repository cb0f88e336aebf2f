// From the inputs on a command line to runs, and to the profile that is their sum.
#pragma once

#include "analysis/extract.h"
#include "analysis/space.h"
#include "analysis/vector.h"
#include "cli/command.h"
#include "cli/paths.h"
#include "cli/view_options.h"
#include "model/merge.h"
#include "model/run.h"

// Gets each run in the order of the inputs, one at a time, on any thread. The run is freed
// afterwards. The caller puts the input's name before errors and warnings.
typedef struct error *run_user(void *context, struct run *run, struct warnings *warnings);

// Reads the inputs, several at once, showing progress. An input without samples is an error,
// unless the options accept it.
MUST_CHECK struct error *load_runs(struct invocation *invocation,
                                   const struct load_options *options,
                                   const struct path_list *paths, const struct run_needs *needs,
                                   run_user *use, void *context);

// Says why a view leaves nothing of a run, in a text to free. `zero_metric` is NO_ID unless the
// view kept samples, all of which have 0 for it.
char *load_explain_emptiness(const struct run *run, const struct view *view, uint32_t zero_metric);
MUST_CHECK struct error *load_nothing_left_error(const struct path_list *paths, const char *why);

// Turns runs into vectors of one space and unit, one each. Set the first two; the rest starts as
// zeros.
struct vector_loader {
    const struct load_options *options;
    struct space *space;
    struct vector vector; // of the latest run
    char *why_empty;      // if that has no entries
    struct vector model;  // of the first run that had any, which later ones must be like
};

MUST_CHECK struct error *vector_loader_take(struct vector_loader *loader, struct run *run,
                                            struct warnings *warnings);
void vector_loader_deinit(struct vector_loader *loader);

struct profile {
    struct space space;
    struct vector vector;
    // If every input is two-value folded text and no metric was chosen, `vector` is its second
    // column and this its first, with the same entries in the same order.
    bool has_before;
    struct vector before;
};

// Sums the invocation's inputs as the options see them, into a zeroed profile. It is an error if
// nothing is left.
MUST_CHECK struct error *load_profile(struct invocation *invocation,
                                      const struct load_options *options, struct profile *profile);
MUST_CHECK struct error *load_profile_from(struct invocation *invocation,
                                           const struct load_options *options,
                                           const struct path_list *paths, struct profile *profile);

void profile_deinit(struct profile *profile);

// Merges what the options keep of the inputs, with all its detail, into a zeroed merger's run. It
// is an error if nothing is left. System metrics are kept if the options accept them alone, which
// they may do only for a single input.
MUST_CHECK struct error *load_merged(struct invocation *invocation,
                                     const struct load_options *options,
                                     const struct path_list *paths, enum extraction_style style,
                                     struct merger *merger);
