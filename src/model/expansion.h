// How much a run grows when its frames are written out. A small file can give one huge name to
// every frame, or one location with thousands of inlined frames to every stack.
#pragma once

#include "model/run.h"

struct expansion {
    uint64_t shared, written_out; // rough sizes in bytes
};

struct expansion run_expansion(const struct run *run);

// The same for its stacks, as folded text. A chain of n frames with a sample at each has n²/2.
struct expansion run_stack_expansion(const struct run *run);
