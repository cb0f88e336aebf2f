// Loads the two sides of `diff` and `compare`, so that they line up.
#pragma once

#include "cli/load_vectors.h"
#include "compare/run_set.h"
#include "render/html/report_input.h"

struct naming_options {
    bool is_exact;   // leave names as they are
    bool strips_hex; // difffolded.pl's -s
};

// Fills a struct naming_options.
extern const struct option_group naming_option_group;

// All zeros is empty.
struct sides {
    struct path_list paths[SIDE_COUNT];
    const char *const *commands; // that made the files, by side; may be NULL
};

// Finds the files of "BASE... --vs NEW..." or of "BASE NEW".
MUST_CHECK struct error *sides_find(struct sides *sides, struct invocation *invocation,
                                    const struct load_options *options);
void sides_deinit(struct sides *sides);

enum empty_runs {
    EMPTY_RUNS_IF_TIMED,    // a run without samples must state its wall time
    EMPTY_RUNS_IF_FILTERED, // filters may leave nothing of some runs
};

// Adds each file, as one run, to an empty set, and to its side's gathering unless those are NULL.
MUST_CHECK struct error *sides_load(const struct sides *sides, struct invocation *invocation,
                                    const struct load_options *options,
                                    const struct naming_options *naming, enum empty_runs allowed,
                                    struct run_set *set, struct report_input *report_inputs);
