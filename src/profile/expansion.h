// Guards against a small profile that becomes huge when it is used.
//
// A profile stores each name and each stack prefix once, but output repeats them. A damaged file
// can give one huge name to every frame, or thousands of inlined frames to every stack. Comparing
// the size as stored with the size as written out finds such a file before any work is spent on it.
#pragma once

#include "profile/profile.h"

struct expansion {
    uint64_t shared, written_out; // rough sizes in bytes
};

// Fails if a stack is too deep for the profile's limits, or if its names and labels expand too
// much.
MUST_CHECK struct error *profile_check_size(const struct profile *profile);

// Measures its stacks as folded text. A chain of n frames with a sample at each writes n²/2.
struct expansion profile_stack_expansion(const struct profile *profile);
