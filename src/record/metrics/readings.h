// The readings that one collector has taken, until the scheduler writes them into the profile.
//
// A series is one quantity over time, such as bytes read. It may have an instance for each disk,
// CPU or process. A collector declares its series in a constant table, and in each tick selects an
// instance and puts its readings. A gauge is a level, a counter is a running total, and a ratio is
// one counter's increase divided by another's. Counters are put just as the kernel gives them, and
// the profile works out the increases.
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "profile/system/system.h"

// Describes a series, for all its instances.
struct declaration {
    const char *name;
    struct series_spec spec;
};

// After the name come the unit, the good direction, a line of help, and what else a spec may have.
// clang-format off
#define GAUGE(name, ...) {name, {SERIES_GAUGE, __VA_ARGS__}}
#define COUNTER(name, ...) {name, {SERIES_COUNTER, __VA_ARGS__}}
#define RATIO(name, ...) {name, {SERIES_RATIO, __VA_ARGS__}}
#define LEFT_OUT(name) {name}
// clang-format on

struct readings {
    const char *collector;
    int64_t elapsed_ns; // since the last tick; 0 in the first

    struct buffer key; // the selected instance, and then a name
    size_t instance_length;
    bool is_hidden;
    struct intern_table keys;
    VEC(struct readings_line) lines; // by key
    VEC(struct readings_entry) entries;
    uint32_t tick;
    struct intern_table texts; // of settings, and of why series are not available
    id_list settings;          // a name, and then its value
    struct intern_table notes;
    uint32_t notes_written;
};

// Borrows `collector`, the name that the series and notes are filed under.
static inline struct readings readings_of(const char *collector)
{
    return (struct readings){.collector = collector};
}

void readings_deinit(struct readings *readings);

// Chooses the instance of the readings that follow; each tick starts with the whole machine. Its
// series begin once it is worth showing, so that a disk which has never been used has none.
void readings_select(struct readings *readings, struct str instance, bool is_worth_showing);

// A counter may be put twice in a tick, if the first reading is its base.
void readings_put(struct readings *readings, const struct declaration *series, uint64_t reading);
void readings_put_ratio(struct readings *readings, const struct declaration *series,
                        uint64_t counter, uint64_t divisor);

// Puts the number that follows `key` in `text`, if there is one.
void readings_put_found(struct readings *readings, const struct declaration *series,
                        struct str text, const char *key);

// For series that the kernel names. The names in `table` are patterns for text_matches, of which
// the first that fits counts; the last must be "*".
void readings_put_named(struct readings *readings, const struct declaration *table, struct str name,
                        uint64_t reading);

// The selected instance has gone. Only a series that `holds` needs to be told.
void readings_end(struct readings *readings, const struct declaration *series);

// No counter's next reading can be compared with its last.
void readings_forget(struct readings *readings);

void readings_put_unavailable(struct readings *readings, const struct declaration *series,
                              const char *why);

// An empty value is left out.
void readings_add_setting(struct readings *readings, struct str name, struct str value);

// For the profile's log, which gets each note once.
void readings_note(struct readings *readings, const char *format, ...) PRINTF_LIKE(2);

// Moves all that is new into `system`, and repeats the notes in `warnings` unless that is NULL.
void readings_write(struct readings *readings, struct system *system, int64_t time_ns,
                    struct warnings *warnings);

// Turns the rates that were written in this tick into gaps, and in a run's first tick the ratios
// too. Their readings remain as bases.
void readings_withdraw_rises(const struct readings *readings, struct system *system);
