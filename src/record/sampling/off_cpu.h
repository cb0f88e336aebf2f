// Measures the time that threads spend off their CPUs, as the metrics `off-cpu` and `wall`.
//
// A wait lasts from the context switch that takes a thread off its CPU to the one that puts it
// back. It becomes one sample, whose stack is the one at the first switch and whose weight is its
// length.
//
// What the thread waited for, such as a lock or I/O, shows only in the names of the kernel's
// frames. Waits are therefore set aside, and become samples once the profile's locations have
// names.
#pragma once

#include "base/str.h"
#include "perf/decoder.h"

// What a thread is doing, as the label `state` gives it.
enum thread_state {
    STATE_RUNNING,
    STATE_RUNNABLE, // waiting for a CPU
    STATE_LOCK,
    STATE_IO,
    STATE_SLEEP,
    STATE_CHILD,
    STATE_BLOCKED, // for something else, or something unknown
    STATE_COUNT,
};

struct wait {
    int64_t start_ns, end_ns;
    uint32_t stack, labels;
    enum thread_state state; // STATE_BLOCKED until its stack has been looked at
};

struct watched_thread {
    uint32_t tid;
    uint32_t next_stack; // sampled just before the switch is reported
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
    id_list stated_labels; // by label set and state; 0 until it is made
};

// Adds the metrics. Borrows `profile`.
void off_cpu_init(struct off_cpu *off_cpu, struct profile *profile);
void off_cpu_deinit(struct off_cpu *off_cpu);

void off_cpu_note_switch_stack(struct off_cpu *off_cpu, uint32_t tid, uint32_t stack);
void off_cpu_note_change(struct off_cpu *off_cpu, enum thread_change change,
                         const struct record_origin *origin, uint32_t labels);

// Corrects the state of a thread that has run, in case the report of its switch was lost.
void off_cpu_note_running(struct off_cpu *off_cpu, const struct perf_sample *sample);

// `labels` with the label `state`.
uint32_t off_cpu_label(struct off_cpu *off_cpu, uint32_t labels, enum thread_state state);

// Adds the waits to the profile, those that still go on as far as `until_ns`.
void off_cpu_flush(struct off_cpu *off_cpu, int64_t until_ns);

// The frame on top of the stack of a thread that waits in this state.
const char *off_cpu_frame_name(enum thread_state state);
