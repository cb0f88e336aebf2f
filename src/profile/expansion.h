// How much a profile grows when its frames are written out. A small file can give one huge name to
// every frame, or one location with thousands of inlined frames to every stack.
#pragma once

#include "profile/profile.h"

struct expansion {
    uint64_t shared, written_out; // rough sizes in bytes
};

struct expansion profile_expansion(const struct profile *profile);

// The same for its stacks, as folded text. A chain of n frames with a sample at each has n²/2.
struct expansion profile_stack_expansion(const struct profile *profile);
