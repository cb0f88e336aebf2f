// Empties the sampler's rings in time, and queues their records in memory.
//
// The rings are small, and the kernel drops samples when one is full. The recorder's own thread may
// spend seconds on a large binary's debug information or on a slow disk. So another thread, the
// drainer, does nothing but copy.
//
// Linux shares a CPU equally among the threads that want it, and an ordinary user can't ask for
// more. Beside 100 busy threads the drainer gets 1% of a CPU, which is too little. So whenever it
// comes late it starts relief threads, each of which brings a share of its own.
#pragma once

#include <pthread.h>

#include "record/preload/listener.h"
#include "record/runtimes/runtimes.h"
#include "record/sampling/command_lines.h"
#include "record/sampling/sampler.h"
#include "record/sampling/wait_watcher.h"

typedef VEC(struct buffer) buffer_list;

// One pass over all the rings, with what the relief threads have copied since the pass before. It
// holds whatever happened before `time_ns` and is not in an earlier round.
struct round {
    int64_t time_ns;
    buffer_list parts; // each of whole records; none is empty
};

typedef VEC(struct round) round_list;

// A zeroed drainer is safe to stop and to deinit.
struct drainer {
    int ready_fd; // readable while there are rounds to take
    int stop_fd;
    struct sampler *sampler;
    struct listener *listener; // whose records join those of the rings
    const struct event_table *events;
    struct command_lines *command_lines;
    struct runtimes *runtimes;         // may be NULL
    struct wait_watcher *wait_watcher; // likewise
    int64_t hurry_until_ns;            // a runtime wants its samples promptly
    bool is_running;
    pthread_t thread;
    VEC(pthread_t) reliefs;      // they belong to that thread
    pthread_mutex_t *ring_locks; // for each ring of samples
    pthread_mutex_t lock;        // for the rest
    round_list rounds;
    buffer_list parts;  // of the next round
    buffer_list spares; // fresh memory would cost more than the copying does
    size_t backlog_bytes;
};

// Borrows the sampler's rings and the rest until it is stopped.
MUST_CHECK struct error *drainer_start(struct drainer *drainer, struct sampler *sampler,
                                       struct listener *listener, const struct event_table *events,
                                       struct command_lines *command_lines,
                                       struct runtimes *runtimes,
                                       struct wait_watcher *wait_watcher);

// Makes a last round.
void drainer_stop(struct drainer *drainer);

// Gives the rounds so far, oldest first. The caller frees the list, and gives each round back.
round_list drainer_take(struct drainer *drainer);
void drainer_give_back(struct drainer *drainer, struct round round);

void drainer_deinit(struct drainer *drainer);

// Asks the scheduler to let the calling thread run soon after it wakes, as the drainer does.
void thread_ask_to_run_promptly(void);
