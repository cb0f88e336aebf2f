// Finds out whether a command keeps just one CPU busy, as it must for a duet.
//
// A command's times can't tell that on a busy machine, where waiting for a CPU looks like sleeping
// and hides threads that would run at once. So a thread counts, every few milliseconds, how many of
// the command's threads could run. That disturbs the command a little, so it is for warm-ups.
#pragma once

#include <stdatomic.h>

#include "record/process/child.h"

enum occupancy { OCCUPANCY_UNKNOWN, OCCUPANCY_ONE_CPU, OCCUPANCY_WAITS, OCCUPANCY_SEVERAL_CPUS };

// A zeroed struct has not started.
struct occupancy_watch {
    pid_t pid;
    pthread_t thread;
    bool has_started;
    atomic_bool must_stop;
    int64_t idle_ns, single_ns, crowded_ns; // with no thread that could run, one, or more
};

// Starts to watch a command that is about to run. It suits a record_request's `before_start`.
MUST_CHECK struct error *occupancy_watch_start(void *watch, pid_t pid);

enum occupancy occupancy_watch_end(struct occupancy_watch *watch, const struct child_exit *end);
