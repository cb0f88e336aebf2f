// A thread's duration events, in any order, to stacks weighed by time.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

enum duration_phase { PHASE_BEGIN, PHASE_END, PHASE_COMPLETE };

struct duration_event {
    int64_t start_ns, end_ns;         // the same, unless it is complete
    int64_t cpu_start_ns, cpu_end_ns; // on the thread's own clock; NO_TIME if unknown
    uint32_t name, location;
    uint32_t order; // in the file
    enum duration_phase phase;
};

typedef VEC(struct duration_event) duration_list;

// Set `profile`; the rest starts as zeros.
struct duration_sink {
    struct profile *profile;
    bool has_time, has_cpu;
    uint32_t time_metric, cpu_metric;
    int64_t last_ns;      // of any event, if it `has_time`
    id_list open_by_name; // the innermost event that waits for its end
    size_t unbegun, unended, overlapping;
};

// Adds the metrics `duration` and, where the events have it, `cpu-duration`. It changes `events`,
// which must not be empty.
void duration_sink_add_thread(struct duration_sink *sink, duration_list *events, uint32_t labels);

// Warns of the events that didn't pair or nest.
void duration_sink_finish(const struct duration_sink *sink, struct warnings *warnings);

void duration_sink_deinit(struct duration_sink *sink);
