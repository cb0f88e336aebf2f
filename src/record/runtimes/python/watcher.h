// Takes a snapshot of each Python thread soon after the kernel has sampled it.
//
// A sample copies only the C stack, and Python's frames are on the heap. They would be long gone
// when the recorder came to the sample. So from the first Python process on, a thread of its own
// wakes just after each sample is due, looks in the kernel's rings for the threads that were
// sampled, and reads those. Threads that sleep cost it nothing.
#pragma once

#include "record/runtimes/python/snapshot.h"

typedef VEC(struct snapshot *) snapshot_list;

struct python_watcher;

// Borrows the host's sampler and events.
struct python_watcher *python_watcher_new(const struct runtime_host *host);

// The snapshots' functions go with it.
void python_watcher_free(struct python_watcher *watcher);

// Says that a process has mapped the build's code at `code_start`. Other processes that run the
// same build are then found without waiting to be told. Borrows `build`.
void python_watcher_add(struct python_watcher *watcher, uint32_t pid,
                        const struct python_build *build, uint64_t code_start);

struct sighting sighting_of(const struct perf_event_attr *attr, const struct perf_sample *sample);

// Takes a snapshot at once, for a sample that was not in the rings or has been missed.
void python_watcher_look(struct python_watcher *watcher, const struct sighting *sighting);

// Gives the snapshots since the last call, oldest first. The caller frees them and the list.
snapshot_list python_watcher_take(struct python_watcher *watcher);
