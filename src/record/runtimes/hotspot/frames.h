// Steps through the frames of a JVM's generated code in a copy of a stack, on x86-64.
//
// That code has no unwind tables, and compiled methods use the frame pointer as an ordinary
// register. But a compiled frame has a fixed size, and every frame saves its caller's frame
// pointer. An interpreted frame does have one, and holds its method and its place in the bytecode.
//
// A thread may be caught while a frame is half built, or in a stub that follows no rule. Then each
// place that the return address could be in is tried, and one is taken only if the frames beyond it
// fit together.
#pragma once

#include "perf/walker.h"
#include "record/runtimes/hotspot/code.h"

enum java_frame_kind {
    JAVA_COMPILED,
    JAVA_INTERPRETED,
    JAVA_STUB,
    JAVA_DOUBTFUL, // the code was replaced or had gone before it could be read
    JAVA_PARKED,   // stands for a virtual thread's frames in the heap
};

struct java_frame {
    enum java_frame_kind kind;
    uint64_t pc, sp;
    struct code_site site; // unless it is interpreted
    struct scope scope;    // if it is
};

typedef VEC(struct java_frame) java_frame_list;

// One sample's view of the VM.
struct java_walk {
    const struct vm *vm;
    struct code_table *code;
    int64_t time_ns;
    struct unwinder *unwinder;
};

// Adds the frames from the unwinder's, which is in the code cache, outwards. With STACK_COMPLETE,
// the unwinder is left at the native code that called them.
enum stack_end frames_unwind(const struct java_walk *walk, java_frame_list *frames);

// Reads from the process whatever frames_unwind may need for this stack later. Native frames can't
// be unwound yet, so it looks at every word that might belong to a frame of the VM's.
void frames_read_ahead(const struct java_walk *walk);
