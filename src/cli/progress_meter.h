// Shows on a terminal how far reading has come, once it has taken a second.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/progress.h"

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
