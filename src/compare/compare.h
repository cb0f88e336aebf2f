// Runs in, verdict out.
#pragma once

#include "compare/verdict.h"

struct compare_options {
    enum method method;
    double alpha;        // the chance of any false alarm
    bool is_interleaved; // even if the runs don't say so
    bool is_normalized;  // compare shares of the total
};

// Fills a zeroed verdict. Each side needs a run. The set's space may gain stacks.
MUST_CHECK struct error *compare_runs(struct run_set *set, const struct compare_options *options,
                                      struct verdict *verdict);
