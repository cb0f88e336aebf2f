// What a thread is doing, as the label `state` has it, and how a kernel's stack gives that away.
#pragma once

#include "base/str.h"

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

struct state_words {
    const char *label;
    const char *frame; // tops the stack of a thread that waits
};

extern const struct state_words state_words[STATE_COUNT];

// What a thread waits for if this kernel function is on its stack; STATE_BLOCKED if it doesn't say.
enum thread_state state_in_function(struct str function);

// Whether it is one of the functions in which every wait ends.
bool function_is_scheduler(struct str function);
