// A thread that does nothing but copy records out of the kernel's ring buffers.
//
// The rings are small, and the kernel drops samples when one is full. The recorder's own thread may
// spend seconds on a large binary's debug information or on a slow disk. Meanwhile the drainer
// keeps the rings empty, and queues the records in memory.
#pragma once

#include <pthread.h>

#include "record/sampling/sampler.h"

// One pass over all the rings. It holds whatever happened before `time_ns` and is not in an
// earlier round.
struct round {
    int64_t time_ns;
    struct buffer records;
};

typedef VEC(struct round) round_list;

// A zeroed drainer is safe to stop and to deinit.
struct drainer {
    int ready_fd; // readable while there are rounds to take
    int stop_fd;
    struct sampler *sampler;
    const struct event_table *events;
    bool is_running;
    pthread_t thread;
    pthread_mutex_t lock; // for the rest
    round_list rounds;
    VEC(struct buffer) spares; // fresh memory would cost more than the copying does
    size_t backlog_bytes;
};

// Borrows the sampler's rings and `events` until it is stopped.
MUST_CHECK struct error *drainer_start(struct drainer *drainer, struct sampler *sampler,
                                       const struct event_table *events);

// Makes a last round.
void drainer_stop(struct drainer *drainer);

// Gives the rounds so far, oldest first. The caller frees the list, and gives each round back.
round_list drainer_take(struct drainer *drainer);
void drainer_give_back(struct drainer *drainer, struct round round);

void drainer_deinit(struct drainer *drainer);
