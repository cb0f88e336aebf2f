// The collector of event counters, such as cycles and page faults, as `perf stat` shows them.
//
// These perf events are counted and not sampled. If there are more events than hardware counters,
// the kernel multiplexes them, and each runs for only part of the time. A count is then scaled up
// by the ratio of the time for which its event was enabled to the time for which it ran.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "base/vec.h"

// As the kernel gives it. With more events than counters, they take turns at running.
struct event_reading {
    uint64_t count, enabled_ns, running_ns;
};

// All zeros is closed.
struct counted_event {
    id_list fds;
    size_t copies; // on each thread: one for each kind of core
    struct event_reading last;
    uint64_t base, total; // scaled up for the time that it wasn't running: before, and now
    bool is_known;        // it ran since the reading before, or had no cause to
};

void counted_event_advance(struct counted_event *event, struct event_reading reading);
