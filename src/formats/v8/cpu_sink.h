// Adds the samples of CPU profiles to a run, as the metrics `samples` and `wall`.
#pragma once

#include "formats/v8/cpu_profile.h"

// Set `run`; the rest starts as zeros.
struct cpu_sink {
    struct run *run;
    bool has_count, has_wall;
    uint32_t count_metric, wall_metric;
    uint64_t added, without_node;
};

void cpu_sink_need_metrics(struct cpu_sink *sink, bool with_wall);

// Links the tree, and adds the samples or, if it lists none, its nodes' hit counts.
MUST_CHECK struct error *cpu_sink_add_profile(struct cpu_sink *sink, struct cpu_profile *profile,
                                              uint32_t labels, struct warnings *warnings);

// Adds samples, with absolute times, of a linked tree. It changes them.
void cpu_sink_add_samples(struct cpu_sink *sink, const struct call_tree *tree,
                          struct cpu_samples *samples, uint32_t labels);

// Counts the samples without a node in a warning, or in an error if there were no others.
MUST_CHECK struct error *cpu_sink_finish(const struct cpu_sink *sink, struct warnings *warnings);
