// Joins a sample's native frames and its Python frames into one stack.
//
// Each Python frame goes just inside the call of the evaluation function that runs it, so that
// extensions and their callbacks keep their true order. The interpreter's own functions are marked
// as machinery, and so is the code that starts it.
#pragma once

#include "record/runtimes/python/match.h"

// A build, with what has been learned of its evaluation function.
struct interpreter {
    struct python_build build;
    uint64_t frame_size; // on the C stack
    struct place_votes votes;
};

struct python_process {
    struct interpreter *interpreter;
    uint64_t code_start;
    struct remote remote;
};

// Set `host` in a zeroed one.
struct joiner {
    struct runtime_host *host;
    struct evidence evidence;
    VEC(struct unwound_frame) joined; // outermost first
};

void joiner_deinit(struct joiner *joiner);

// False for a stack that is sure to have no Python frames, as while the interpreter starts.
bool python_may_be_in(const struct python_process *process, const struct runtime_sample *sample);

// For such a stack, puts one frame in place of the interpreter's functions.
void python_fold(struct joiner *joiner, const struct python_process *process,
                 const struct runtime_sample *sample);

// `trail` is that of the sample's thread.
void python_join(struct joiner *joiner, const struct python_process *process,
                 const struct runtime_sample *sample, const struct trail *trail);
