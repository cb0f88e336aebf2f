// Counts decoded samples into a profile, under their threads' labels and their events' metrics.
#pragma once

#include "perf/event_metrics.h"
#include "perf/records.h"
#include "perf/tasks.h"

struct sample_counter {
    const struct event_table *events;
    struct event_metrics metrics;
    VEC(struct event_columns) columns; // by event; the name is NO_ID until it has a sample
    uint32_t comm_key, pid_key, tid_key, cpu_key;
    struct intern_table counters; // the running totals that samples carry, by id and thread
    VEC(uint64_t) last_totals;
};

void sample_counter_init(struct sample_counter *counter, struct profile *profile,
                         const struct event_table *events, const char *filter);

void sample_counter_deinit(struct sample_counter *counter);

uint32_t sample_counter_labels(struct sample_counter *counter, struct task *thread,
                               const struct task *process, const struct record_origin *origin);

void sample_counter_add(struct sample_counter *counter, const struct perf_sample *sample,
                        uint32_t stack, uint32_t labels);
