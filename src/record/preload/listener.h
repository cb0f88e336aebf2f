// Takes the preloaded library's events out of the channel, and makes perf records of them.
//
// Each becomes a sample of a made-up perf event, with the values as its raw data. It then goes the
// way of the kernel's samples: it is put in order with the mappings, unwound, and given its
// runtime's frames. The channel has few slots, so a thread of its own empties it when asked to.
#pragma once

#include <pthread.h>

#include "preload/protocol.h"
#include "record/runtimes/runtimes.h"

// A zeroed listener is safe to stop, and has no records.
struct listener {
    struct preload_channel *channel;
    const struct event_table *events;
    uint32_t event;            // the made-up one
    struct runtimes *runtimes; // may be NULL
    bool is_running;
    int is_stopping;
    pthread_t thread;
    pthread_mutex_t lock; // for the slots and the records
    struct buffer records;
};

// Adds its event to `events`, which must then stay as it is. Borrows all until it is stopped.
MUST_CHECK struct error *listener_start(struct listener *listener, struct preload_channel *channel,
                                        struct event_table *events, struct runtimes *runtimes);

// Adds the records of all events so far. Any thread may call it.
void listener_drain(struct listener *listener, struct buffer *records);

// Closes the channel, and drops the records that were not taken.
void listener_stop(struct listener *listener);
