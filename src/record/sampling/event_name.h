// Parses the names of perf events, as `perf list` gives them, into the type and config numbers that
// perf_event_open(2) takes. A name may be that of a hardware, cache or software event, a raw event
// code or a tracepoint, and may end with modifiers such as ":u".
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "base/vec.h"

struct event_choice {
    struct str name; // borrowed; also the name of its metric
    uint32_t type;   // PERF_TYPE_*
    uint64_t config;
    bool only_user, only_kernel;
    uint8_t precision;
};

typedef VEC(struct event_choice) event_list;

// Adds each of a list such as "cycles:u,page-faults,r01c2,sched:sched_switch".
MUST_CHECK struct error *events_parse(struct str names, event_list *events);

// CPU time, as the metric `cpu`.
struct event_choice event_cpu_time(void);

// Whether it counts nanoseconds.
bool event_is_clock(const struct event_choice *event);
