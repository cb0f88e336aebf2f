// Counts decoded samples into a run, under their threads' labels and their events' metrics.
#pragma once

#include "base/intern.h"
#include "perf/event_metrics.h"
#include "perf/records.h"
#include "perf/tasks.h"

struct tally {
    const struct event_table *events;
    struct event_metrics metrics;
    VEC(struct event_columns) columns; // by event; the name is NO_ID until it has a sample
    uint32_t comm_key, pid_key, tid_key, cpu_key;
    struct intern_table counters; // the running totals that samples carry, by id and thread
    VEC(uint64_t) last_totals;
};

// Borrows its arguments. `filter` is the only event to keep, or NULL.
void tally_init(struct tally *tally, struct run *run, const struct event_table *events,
                const char *filter);
void tally_deinit(struct tally *tally);

// The label set of `thread` as it is now.
uint32_t tally_labels(struct tally *tally, struct task *thread, const struct record_origin *origin);

void tally_add(struct tally *tally, const struct perf_sample *sample, uint32_t stack,
               uint32_t labels);
