// Shows on a terminal how far work has come: reading, once it has taken a second, or a series of
// steps.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/context.h"

// A zeroed meter is safe to stop.
struct progress_meter {
    struct progress progress;
    bool is_running, should_stop;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
};

// Does nothing unless standard error is a terminal.
void progress_meter_start(struct progress_meter *meter);

// Erases what it drew.
void progress_meter_stop(struct progress_meter *meter);

// For work in steps, between which no thread may run: draws the step and the time left, which is 0
// if unknown, over the last such line. Both do nothing unless standard error is a terminal.
void progress_show_step(const char *step, int64_t left_ns);
void progress_erase(void);
