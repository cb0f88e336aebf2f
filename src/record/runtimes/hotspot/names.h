// Turns a JVM's frames into a profile's, with names that are the same in every run.
#pragma once

#include "record/runtimes/hotspot/frames.h"
#include "record/runtimes/hotspot/sources.h"
#include "record/runtimes/runtime.h"

struct java_namer {
    struct runtime_host *host;
    struct code_table *code;
    struct source_roots *sources;
};

// Adds the frame to `stack`, with one more for each method that was inlined there.
void names_add_frame(const struct java_namer *namer, const struct java_frame *frame,
                     struct unwound_stack *stack);
