// Measures the time that threads spend off their CPUs, as the metrics `off-cpu` and `wall`.
//
// A wait lasts from the context switch that takes a thread off its CPU to the one that puts it
// back. It becomes one sample, whose stack is the one at the first switch and whose weight is its
// length. Where the kernel gives no such stack, a thread that blocked is read while it waits
// (wait_watcher.h), and one that was preempted has the stack of its last sample.
//
// What the thread waited for, such as a lock or I/O, shows in the names of its frames. Waits are
// therefore set aside, and become samples once the profile's locations have names.
#pragma once

#include "base/str.h"
#include "perf/decoder.h"
#include "record/sampling/wait_kind.h"

struct wait {
    int64_t start_ns, end_ns;
    uint32_t tid, labels;
    struct wait_place place;
    enum thread_state state; // STATE_BLOCKED until its stack has been looked at
};

struct watched_thread {
    uint32_t pid, tid;
    struct wait_place next_place; // sampled just before the switch is reported
    uint32_t running_stack;       // of its latest sample since it last blocked
    bool has_exited;
    struct wait wait; // STATE_RUNNING if there is none
};

// A stack at a context switch, as it is shown.
struct wait_reading {
    uint32_t stack;
    enum thread_state state;
};

// All zeros is safe to deinit.
struct off_cpu {
    struct profile *profile;
    uint32_t off_cpu_metric, wall_metric;
    VEC(struct watched_thread) threads;
    struct index thread_index;
    VEC(struct wait) ended;
    struct intern_table reading_keys;
    VEC(struct wait_reading) readings;
    bool has_switch_stacks;
    int64_t blocked_ns, unplaced_ns; // in all, and without a stack
    id_list stated_labels;           // by label set and state; 0 until it is made
};

// Adds the metrics. Borrows `profile`.
void off_cpu_init(struct off_cpu *off_cpu, struct profile *profile, bool has_switch_stacks);
void off_cpu_deinit(struct off_cpu *off_cpu);

// Gives the place of the thread's next wait.
void off_cpu_note_switch(struct off_cpu *off_cpu, uint32_t tid, struct wait_place place);

// Gives the place of the wait that the thread was in at the origin's time.
void off_cpu_note_place(struct off_cpu *off_cpu, const struct record_origin *origin,
                        struct wait_place place);

void off_cpu_note_change(struct off_cpu *off_cpu, enum thread_change change,
                         const struct record_origin *origin, uint32_t labels);

// Corrects the state of a thread that has run, in case the report of its switch was lost.
void off_cpu_note_running(struct off_cpu *off_cpu, const struct perf_sample *sample,
                          uint32_t stack);

// `labels` with the label `state`.
uint32_t off_cpu_label(struct off_cpu *off_cpu, uint32_t labels, enum thread_state state);

// Adds the waits to the profile, those that still go on as far as `until_ns`. Unless this is the
// last time, one whose place may yet come is kept back.
void off_cpu_flush(struct off_cpu *off_cpu, int64_t until_ns, bool is_last);

// The frame on top of the stack of a thread that waits in this state.
const char *off_cpu_frame_name(enum thread_state state);
