// Tells what a thread waits for: from the kernel's functions on its stack, from its system call,
// and from the functions that made that call.
#pragma once

#include "perf/records.h"
#include "profile/profile.h"

// What a thread is doing, as the label `state` gives it.
enum thread_state {
    STATE_RUNNING,
    STATE_RUNNABLE, // waiting for a CPU
    STATE_LOCK,
    STATE_IO,
    STATE_SLEEP,
    STATE_CHILD,
    STATE_JOIN,    // for another thread to end
    STATE_BLOCKED, // for something else, or something unknown
    STATE_COUNT,
};

// What is known of where a thread waits, and for what. All zeros is nothing.
struct wait_place {
    uint32_t stack;
    enum thread_state kind;  // by its system call; it counts if the stack doesn't say
    uint32_t awaited_thread; // if the wait is on a futex, the id that it may be joining
};

// From the kernel's sample at a context switch, and from one of waiting_thread.h.
struct wait_place wait_place_of_switch(const struct perf_event_attr *attr,
                                       const struct perf_sample *sample, uint32_t stack);
struct wait_place wait_place_of_reading(struct profile *profile, const struct perf_sample *sample,
                                        uint32_t stack);

// Gives STATE_BLOCKED if the name doesn't say.
enum thread_state wait_kind_in_kernel_function(struct str function);

// Threads also sleep and join each other on futexes, which the kernel can't tell from locks. Gives
// STATE_LOCK unless a function on the stack shows that.
enum thread_state wait_kind_of_futex(const struct profile *profile, uint32_t stack);
