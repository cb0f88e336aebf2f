// Accounts for the time in which the kernel had stopped an event, for sampling too often.
//
// The kernel allows an event only so many samples in each tick of its clock. It writes a THROTTLE
// record and one last sample, and stops the event until the next tick, when it writes UNTHROTTLE.
// What ran in that pause is in no sample's period. The last sample is the best evidence of it, so
// that sample's stack is given the pause as well.
#pragma once

#include "base/context.h"
#include "base/intern.h"
#include "perf/records.h"

// What one event last saw of one thread. As a result, its period is what a pause hid.
struct latest_sample {
    struct record_origin origin;
    uint32_t stack, labels;
    uint64_t period;
    uint64_t counting_ns; // how long the event took to count `period`; 0 if unknown
    uint64_t resumed_ns;  // when it began to count the next one; 0 if unknown
    uint64_t paused_ns;   // 0 unless it is stopped
};

// All zeros is empty.
struct throttling {
    uint64_t pause_count;
    double hidden_samples; // an estimate
    struct intern_table keys;
    VEC(struct latest_sample) latest; // by key, for those of an event and a thread
    id_list paused;                   // by key, for those of a stream or a thread: a key, or 0
};

void throttling_deinit(struct throttling *throttling);

// A stream is one event, as it was opened on one CPU or inherited by one thread.
void throttling_pause(struct throttling *throttling, const struct record_origin *origin,
                      uint64_t stream);

// Needed only once there has been a pause.
void throttling_note_sample(struct throttling *throttling, const struct perf_sample *sample,
                            uint32_t stack, uint32_t labels);

// Each ends a pause, and returns whether it hid anything. The second is for a thread that has left
// its CPU.
bool throttling_resume(struct throttling *throttling, const struct event_table *events,
                       uint64_t stream, uint64_t time_ns, struct latest_sample *hidden);
bool throttling_leave(struct throttling *throttling, const struct event_table *events, uint32_t tid,
                      uint64_t time_ns, struct latest_sample *hidden);

// Warns if the pauses hid a large share. `samples` is the number that were taken.
void throttling_warn(const struct throttling *throttling, uint64_t samples,
                     struct warnings *warnings);
