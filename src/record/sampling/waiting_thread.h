// Reads where a thread waits, and for what, from /proc and without stopping it.
//
// Whoever may debug a thread that waits can see its system call and two of its registers, and can
// read its stack. That takes no privilege, unlike a sample at the moment when it leaves its CPU.
// The result is made into a perf record, so that it is unwound like any other sample.
#pragma once

#include "base/buffer.h"
#include "perf/records.h"

#define NO_SYSTEM_CALL (-1)      // it waits in a page fault
#define UNKNOWN_SYSTEM_CALL (-2) // this user may not debug it

// The raw data of such a sample.
struct wait_cause {
    int64_t system_call;
    uint64_t arguments[3];
    char channel[68]; // the kernel's function in which it waits; empty if unknown
} __attribute__((packed));

// Adds the event to which such samples belong, and returns its number.
uint32_t waiting_thread_add_event(struct event_table *events);

// Adds a sample to `records`, with the ids and the time of `thread`. Returns false, and adds
// nothing, if the thread has gone or no longer waits.
bool waiting_thread_sample(const struct record_origin *thread, struct buffer *records);

struct wait_cause waiting_thread_cause(const struct perf_sample *sample);
