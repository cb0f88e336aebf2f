// Calls the collectors, writes their readings into a profile, and accounts for their cost and their
// failures.
//
// A tick is one reading of all collectors. Opening a tick takes the readings, and closing it adds
// it to the profile; CPU time that is spent in between counts as the cost of that tick. If the
// thread is preempted among the readings, they no longer belong to one moment, and the tick is said
// to be skewed.
//
// The scheduler has no thread or timer, so tests can drive it with a clock of their own. In a
// recording, ticker.c drives it.
#pragma once

#include <pthread.h>

#include "record/metrics/collector.h"

struct schedule {
    collector_set chosen;
    collector_set named; // those that the user asked for by name, whose notes become warnings
    bool is_later_run;   // see FIRST_RUN
    int64_t (*clock)(void);
};

// A zeroed scheduler is safe to deinit, and only calls what it is given to time.
struct scheduler {
    struct schedule schedule;
    struct host host;
    struct system *system;
    pthread_mutex_t lock; // for `system`
    struct warnings warnings;

    VEC(struct job) jobs;
    struct readings own_readings;
    int64_t last_tick_ns, closed_tick_ns; // 0 before the first
    bool has_open_tick;
    bool was_held_up; // the thread was preempted during the latest readings
};

// Borrows `system`, and what `host` points to.
void scheduler_init(struct scheduler *scheduler, struct schedule schedule, const struct host *host,
                    struct system *system);
void scheduler_deinit(struct scheduler *scheduler);

// Sets the collectors up, and runs those that run once. This and opening ticks belong to one
// thread.
void scheduler_prepare(struct scheduler *scheduler);

// Returns the time of the tick. `missed` is how many were due since the last, and not taken. If a
// tick is open already, this one takes it in.
int64_t scheduler_open_tick(struct scheduler *scheduler, uint64_t missed);

// Whether the thread was held up so long amid the readings, of the open tick or the one before,
// that some rates would be wrong. Closing the tick then gives those a gap.
bool scheduler_is_tick_skewed(const struct scheduler *scheduler);

// Opens a tick, and reads once more if being held up has skewed it.
int64_t scheduler_open_steady_tick(struct scheduler *scheduler, uint64_t missed);

// Adds the open tick, if there is one, to the profile. Until then, what is timed counts as its
// cost.
void scheduler_close_tick(struct scheduler *scheduler);

// Calls `work`, and counts its CPU time and any failure under `name`. Any thread may, without the
// lock.
MUST_CHECK struct error *scheduler_time(struct scheduler *scheduler, const char *name,
                                        enum cost_phase phase, struct error *(*work)(void *arg),
                                        void *arg);
