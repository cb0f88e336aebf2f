// System metrics: what a profile says of the machine, as series over time, settings and a log.
//
// A tick is one moment at which all collectors are read. The recorder sets `interval_ns`, and then
// does this at each tick:
//
//     uint32_t id = system_series(system, "vm", STR("pgfault"), STR(""), &spec);
//     system_put(system, id, the counter as the kernel gives it);
//     ...
//     system_end_tick(system, now_ns);
//
// Collectors report raw counters. This module turns them into rates, allows for counters that wrap
// or are reset, and marks missing readings as gaps. The result goes to a tick log (tick_log.h) if
// it is to be written, and to a timeline (timeline.h) if it is to be shown.
#pragma once

#include "base/intern.h"
#include "base/str.h"
#include "base/vec.h"
#include "profile/system/series.h"
#include "profile/system/tick_log.h"
#include "profile/system/timeline.h"

#define COLLECTOR_MACHINE "machine"
#define COLLECTOR_KERNEL_CONFIG "kernel-config"

// What a command wants of all this, as flags. With none, a reader unpacks none of it.
enum system_part {
    SYSTEM_MACHINE = 1 << 0,  // the settings but for the kernel's bulky configuration
    SYSTEM_SETTINGS = 1 << 1, // all settings
    SYSTEM_SERIES = 1 << 2,   // which series there are, and the log; the next two imply it
    SYSTEM_TIMELINE = 1 << 3, // their values, in bounded memory
    SYSTEM_READINGS = 1 << 4, // their exact readings, to be written
};

struct measure_name {
    const char *collector, *name;
};

struct system_needs {
    unsigned parts;
    uint32_t max_slots; // of the timeline; 0 for DEFAULT_MAX_SLOTS
    // Unless NULL, just these series of the whole machine. Ends with an empty row.
    const struct measure_name *only;
};

// Text in these is held as ids for system_text.
struct system_setting {
    uint32_t collector, name, value;
};

struct log_entry {
    int64_t time_ns;
    uint32_t collector, text; // the collector is empty for the recorder itself
};

enum cost_phase { PHASE_COLLECT, PHASE_WRITE, PHASE_COUNT };

// Counts the calls of one collector in one phase.
struct cost_meter {
    const char *collector;
    enum cost_phase phase;
    uint32_t time_series, failure_series;
    uint64_t calls, failures, total_ns;
    uint64_t tick_calls, tick_max_ns;
};

// All zeros is empty.
struct system {
    struct system_needs needs;
    bool was_recorded;   // known even if no part was needed
    int64_t interval_ns; // that was asked for between ticks
    uint64_t tick_count; // known even if no part was needed
    struct tick last_tick;

    struct intern_table strings;
    VEC(struct measure) measures;
    VEC(struct series) series;
    id_list refusals; // series, as they were marked unavailable
    VEC(struct system_setting) settings;
    VEC(struct log_entry) log;
    struct timeline timeline;
    struct tick_log readings;

    struct index measure_index, series_index;
    VEC(struct cost_meter) meters;
    id_list awaited; // series for which a tick without a reading changes something
    id_list news;    // series whose reading in this tick is news
};

void system_deinit(struct system *system);

// The text lives as long as the profile, and is followed by a NUL.
static inline struct str system_text(const struct system *system, uint32_t id)
{
    return intern_get(&system->strings, id);
}

static inline const struct measure *system_measure_of(const struct system *system, uint32_t series)
{
    return &system->measures.items[system->series.items[series].measure];
}

// ---- For collectors and their scheduler. All text is copied.

// Finds a series, or adds it. Its id lasts, and keeping it saves a few hash look-ups.
uint32_t system_series(struct system *system, const char *collector, struct str name,
                       struct str instance, const struct series_spec *spec);

// Gives a series its reading for this tick; without one it has a gap. A counter's first reading
// only sets its base, so put a 0 before it, in the same tick, if it began since the last tick.
void system_put(struct system *system, uint32_t series, uint64_t reading);
void system_put_ratio(struct system *system, uint32_t series, uint64_t counter, uint64_t divisor);

// The instance has gone: the series has gaps from this tick until it is next put.
void system_end_series(struct system *system, uint32_t series);

// It is then shown as "not available", with the reason, and not as zero.
void system_set_unavailable(struct system *system, uint32_t series, struct str why);

// `time_ns` is on the samples' clock, and later than the tick before.
void system_end_tick(struct system *system, int64_t time_ns);

// For what is taken once a profile. A collector gives each name once.
void system_add_setting(struct system *system, struct str collector, struct str name,
                        struct str value);

void system_log(struct system *system, int64_t time_ns, struct str collector, struct str text);

// ---- What recording cost. It is kept as series like any other, so the totals survive a killed
// recorder, and follow a range of time.

#define COLLECTOR_RECORDER "recorder"

// Series of COLLECTOR_RECORDER for the whole machine, which the scheduler declares and puts.
#define RECORDER_CPU "cpu"                   // a counter, in UNIT_CORES
#define RECORDER_MEMORY "memory"             // a gauge, in bytes
#define RECORDER_MISSED_TICKS "missed-ticks" // a gauge: how many were missed since the tick before

// Counts one call, as part of the tick that ends next. `collector` is borrowed until the last tick.
void system_add_cost(struct system *system, const char *collector, enum cost_phase phase,
                     int64_t spent_ns, bool has_failed);

struct cost {
    struct str collector;
    const char *phase;
    int64_t calls, failures, total_ns, max_ns;
};

typedef VEC(struct cost) cost_list;

// Adds the totals for each collector and phase to `costs`. Needs SYSTEM_TIMELINE.
void system_list_costs(const struct system *system, cost_list *costs);

// ---- For readers of files.

// These return the id of one with the same names, if there is one.
uint32_t system_add_measure(struct system *system, struct measure measure);
uint32_t system_add_series(struct system *system, uint32_t measure, uint32_t instance);

// Presence and a gauge's level last until they are next set; a rise is of this tick only.
void system_set_reading(struct system *system, uint32_t series, struct reading reading);
void system_add_tick(struct system *system, struct tick tick);

// Completes the timeline. No tick may follow.
void system_end_filling(struct system *system);

// ---- For users.

// Returns NO_ID if there is none.
uint32_t system_find_series(const struct system *system, struct str collector, struct str name,
                            struct str instance);

// Whether every id points at something. For tests and fuzzers.
bool system_is_valid(const struct system *system);
