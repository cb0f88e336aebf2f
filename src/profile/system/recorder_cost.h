// What recording cost. It is kept as series like any other, so the totals outlast a killed
// recorder and follow a range of time.
#pragma once

#include "base/str.h"
#include "base/vec.h"

struct system;

#define COLLECTOR_RECORDER "recorder"

// Series of COLLECTOR_RECORDER for the whole machine, which the scheduler declares and puts.
#define RECORDER_CPU "cpu"                   // a counter, in UNIT_CORES
#define RECORDER_MEMORY "memory"             // a gauge, in bytes
#define RECORDER_MISSED_TICKS "missed-ticks" // a gauge: how many were missed since the tick before

enum cost_phase { PHASE_COLLECT, PHASE_WRITE, PHASE_COUNT };

// Counts one call, as part of the tick that ends next. `collector` is borrowed until the last tick.
void system_add_cost(struct system *system, const char *collector, enum cost_phase phase,
                     int64_t spent_ns, bool has_failed);

struct cost {
    struct str collector;
    const char *phase;
    int64_t calls, failures, total_ns, max_ns;
};

typedef VEC(struct cost) cost_list;

// Adds the totals for each collector and phase to `costs`. Needs the history.
void system_list_costs(const struct system *system, cost_list *costs);

// The rest is for system.c.
struct cost_meter {
    const char *collector;
    enum cost_phase phase;
    uint32_t time_series, failure_series;
    uint64_t calls, failures, total_ns;
    uint64_t tick_calls, tick_max_ns;
};

struct cost_meters {
    struct cost_meter *items;
    size_t len, cap;
};

void recorder_cost_put(struct system *system);
