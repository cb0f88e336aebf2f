// Adds the samples of CPU profiles to a profile, as the metrics `samples` and `wall`.
#pragma once

#include "formats/v8/cpu_profile.h"

// Set `profile`; the rest starts as zeros.
struct cpu_sink {
    struct profile *profile;
    bool has_count, has_wall;
    uint32_t count_metric, wall_metric;
    uint64_t added, without_node;
};

void cpu_sink_need_metrics(struct cpu_sink *sink, bool with_wall);

// Links the tree, and adds the samples or, if it lists none, its nodes' hit counts.
MUST_CHECK struct error *cpu_sink_add_profile(struct cpu_sink *sink, struct cpu_profile *cpu,
                                              uint32_t labels, struct warnings *warnings);

struct cpu_sample {
    uint32_t node, line;        // the file's id, and 0 if the line is unknown
    int64_t time_ns, length_ns; // the time may be NO_TIME
};

// Adds a sample of a linked tree, once the sink has its metrics. Returns its row, or NO_ID.
uint32_t cpu_sink_add_sample(struct cpu_sink *sink, const struct call_tree *tree,
                             struct cpu_sample sample, uint32_t labels);

// Counts the samples without a node in a warning, or in an error if there were no others.
MUST_CHECK struct error *cpu_sink_finish(const struct cpu_sink *sink, struct warnings *warnings);
