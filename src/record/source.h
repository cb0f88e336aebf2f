// A source is one kind of data that the recorder gathers, such as stack samples or system metrics.
//
// The recorder knows a source only by the hooks below, and calls them all on its own thread, in the
// order of the table in recorder.c. It opens every source while the command is still held before
// its exec, starts them, and then sleeps in poll(2) on their descriptors. Once a second it flushes
// them and appends what they have added to the file. A source that can't wait for the recorder,
// which may be busy reading a large binary, has a thread of its own.
//
// To add a source, write its hooks in a file of its own, and add a row to that table.
#pragma once

#include "record/metrics/scheduler.h"
#include "record/recorder.h"
#include "record/runtimes/runtimes.h"

// What the sources of one recording share. It outlives them.
struct recording {
    const struct record_request *request;
    struct record_outcome *outcome;
    struct context *context;
    id_list pids; // the recorded processes; none for the whole machine
    int ended_fd; // readable once the command has ended and left nothing to follow; or -1
    struct profile profile;
    struct runtimes *runtimes; // NULL if there are to be only native frames
    struct probes *probes;     // NULL if no library is preloaded
    // Keeps account of what recording costs, and has the lock for the profile's system metrics. It
    // stays zeroed if none are collected.
    struct scheduler scheduler;
};

// Only `open`, `start` and `free` are required. A source with a `descriptor` needs `drain` too.
struct record_source {
    const char *name; // the CPU time of `drain`, `flush` and `finish` is accounted under it
    // Leaves `*state` NULL if the request doesn't ask for this source. Any other state is passed
    // to the other hooks, and is freed after an error too.
    struct error *(*open)(struct recording *recording, void **state);
    // Waits for any part of opening that was left to another thread.
    void (*await_open)(void *state);
    // Begins to gather data, now or with the command's exec.
    void (*start)(void *state);
    // `drain` is called whenever this is readable, and moves new data into the profile.
    int (*descriptor)(void *state);
    struct error *(*drain)(void *state);
    // Completes what is in the profile so far, which is about to be saved.
    struct error *(*flush)(void *state);
    // Whether the recorded processes are all gone. Without this hook, the recorder polls /proc.
    bool (*has_ended)(void *state);
    // Takes the last readings, before the command is reaped and leaves /proc. It may come twice.
    void (*stop)(void *state);
    // Adds the rest of the data, up to the outcome's duration, and warns of any that is missing.
    struct error *(*finish)(void *state);
    void (*free)(void *state);
};

extern const struct record_source source_system_metrics, source_stacks;
