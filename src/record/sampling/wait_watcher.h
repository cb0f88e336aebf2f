// Finds out where threads wait, for a user whom the kernel gives no sample at a context switch.
//
// Any user is told of the switches themselves. So a thread of its own follows them in the rings,
// and reads each thread once that has been waiting for a few milliseconds (waiting_thread.h). A
// reading counts only if the rings then show that the thread has still not run.
#pragma once

#include "record/runtimes/runtimes.h"

// Every wait of this length is read, unless the watcher itself has to wait for a CPU.
enum { WATCHED_WAIT_MS = 10 };

struct wait_watcher;

// Borrows all three. `runtimes` may be NULL.
MUST_CHECK struct error *wait_watcher_start(const struct sampler *sampler,
                                            const struct event_table *events,
                                            struct runtimes *runtimes,
                                            struct wait_watcher **watcher);

// These do nothing with NULL. Any thread may move the samples so far to `records`.
void wait_watcher_take(struct wait_watcher *watcher, struct buffer *records);
void wait_watcher_free(struct wait_watcher *watcher);
