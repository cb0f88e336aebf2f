// Joins samples with their times and adds them to a sink. The times may come piece by piece, so
// that a long profile's need not be held.
#pragma once

#include "formats/v8/cpu_sink.h"

// Set the first six; the rest starts as zeros.
struct cpu_feed {
    struct cpu_sink *sink;
    const struct call_tree *tree; // linked
    struct cpu_samples *samples;  // which are changed; their own times are not looked at
    uint32_t labels;
    bool has_deltas;
    int64_t now_ns; // which the next delta counts from

    size_t done;
    int_list waiting_ns; // the times of the next samples, in order
    int64_t first_ns;
    bool has_overflowed;
    struct node_sum *sums; // by node, if the profile needs no more than that
};

void cpu_feed_start(struct cpu_feed *feed);
void cpu_feed_deinit(struct cpu_feed *feed);

// Times beyond the last sample are ignored.
void cpu_feed_add_times(struct cpu_feed *feed, const int64_t *times_ns, size_t count);

// Adds the samples that wait, or if no times came, all without any.
void cpu_feed_finish(struct cpu_feed *feed);

// Once it is finished, fails if the times were too few or too large.
MUST_CHECK struct error *cpu_feed_check(const struct cpu_feed *feed);
