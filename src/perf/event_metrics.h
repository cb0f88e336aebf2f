// How perf's events become a profile's metrics.
//
// Each event is a metric of its own name, which sums its periods. Different events are never added
// together, so `samples` counts the samples of the first event only, and `EVENT:samples` those of
// each other. The first event is the default metric.
//
// Where a processor has several kinds of core, perf splits one request into an event for each, such
// as `cpu_core/cycles/P` and `cpu_atom/cycles/P`. They are put together again, as `cycles:P`. Each
// part's own name is a further metric, which is no event.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define NOTE_WITHOUT_CALL_GRAPHS                                                           \
    "no sample has a call graph, so callers are unknown; record with 'perf record -g' or " \
    "'--call-graph dwarf'"

struct event_columns {
    uint32_t name;          // a string
    uint32_t weight, count; // metrics; both NO_ID for an event that the filter drops
    uint32_t part;          // the metric for its kind of core, or NO_ID
};

struct event_metrics {
    struct profile *profile;
    const char *filter; // the only event to keep, or NULL
    VEC(struct event_columns) events;
    struct index index;
    VEC(struct event_columns) requests; // that have metrics, by the name without a kind of core
};

// Borrows `profile` and `filter`.
void event_metrics_init(struct event_metrics *metrics, struct profile *profile, const char *filter);

// Adds the event's metrics when it is first met. `name` is empty where the input doesn't give it.
struct event_columns event_metrics_get(struct event_metrics *metrics, struct str name,
                                       bool has_period);

// Adds one sample. A `period` of 0 weighs 1, as in stackcollapse-perf.pl.
void event_metrics_add_sample(struct event_metrics *metrics, struct event_columns event,
                              uint32_t stack, uint32_t labels, int64_t time_ns, int64_t period);

// Fails, naming the events that there are, if the filter dropped them all.
MUST_CHECK struct error *event_metrics_check(const struct event_metrics *metrics);

void event_metrics_deinit(struct event_metrics *metrics);
