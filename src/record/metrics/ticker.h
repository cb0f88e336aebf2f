// A thread that runs the scheduler at each interval, so that ticks stay regular while the recorder
// reads a large binary's names, and a slow collector holds up nothing else.
#pragma once

#include <semaphore.h>

#include "record/metrics/scheduler.h"

// Set the first four; the rest starts as zeros. A zeroed ticker is safe to await and to stop.
struct ticker {
    struct scheduler *scheduler;
    int64_t interval_ns;
    int64_t duration_ns; // after which it takes its last tick; 0 for no limit
    int ended_fd;        // it does so too when this is readable; -1 for none

    pthread_t thread;
    int stop_fd;
    sem_t may_begin, step_done;
    bool is_running, is_wanted;
    int64_t start_ns;
};

// The thread prepares the collectors, while the caller prepares the rest.
MUST_CHECK struct error *ticker_start(struct ticker *ticker);
void ticker_await_preparing(struct ticker *ticker);

// After that: takes the first tick, and returns its time.
int64_t ticker_begin(struct ticker *ticker);

// Waits for the last tick, if there was a first. It is left open, to take the cost of ending.
void ticker_stop(struct ticker *ticker);
