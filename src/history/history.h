// The history of some stored runs: where each benchmark stepped or crept, and why.
//
//     series.h, functions.h   runs to quantities over commits
//     events.h                quantities to steps and creep
//     explain.h               their causes
//     gate.h                  whether the newest commit is acceptable
//
// docs/internals/statistics.md describes the method.
#pragma once

#include "history/explain.h"

struct history_options {
    const struct load_options *load;
    double alpha; // the chance of any event in a flat series
    bool follows_cpu;
    struct event_consumer consumer;
    bool has_gate; // which must know whether time says anything
};

// A series, and what was found in it.
struct benchmark_history {
    struct history_series *series;
    history_event_list events;
    id_list spikes, refactorings; // the points that were passed over, in order
};

// A zeroed struct is safe to deinit.
struct commit_history {
    struct stored_runs runs;
    struct intern_table function_names;
    series_list series;
    VEC(struct benchmark_history) benchmarks; // by series
};

// Fills a zeroed struct. It is an error if no run matches.
MUST_CHECK struct error *commit_history_make(struct commit_history *history, struct store *store,
                                             const struct store_query *query,
                                             const struct history_options *options,
                                             struct context *context);
void commit_history_deinit(struct commit_history *history);

// Masks the measures' names that are command lines, for publication.
void commit_history_mask_commands(struct commit_history *history);
