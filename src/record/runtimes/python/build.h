// One build of CPython: where its functions and variables are, and how its structures are laid out.
//
// Even a stripped interpreter exports all that is needed, for the sake of extensions. The offsets
// are those of each version's headers on 64-bit Linux, and don't change within a version.
#pragma once

#include "record/runtimes/runtime.h"

// An offset of 0 means that the version has no such member, unless a comment says otherwise.
struct python_layout {
    uint16_t first_interpreter;              // in _PyRuntimeState
    uint16_t next_interpreter, first_thread; // in PyInterpreterState; the first may be 0
    // In PyThreadState. Up to 3.12 each call of the evaluation function has a `cframe` on the C
    // stack. Where there is no `thread_frame`, the innermost of those points to the current frame.
    uint16_t pthread, tid, thread_frame, cframe;
    uint16_t cframe_frame, cframe_previous; // the first may be 0
    // In a frame: a PyFrameObject in 3.10, and then a _PyInterpreterFrame. The first may be 0.
    uint16_t code, previous, instruction, state, stack_top, is_entry, owner;
    // In PyCodeObject. The bytecode is an object of its own in 3.10, and then part of this one.
    uint16_t name, file, first_line, line_table, bytecode;
    uint16_t ascii_text, other_text; // in a compact string
    // A free-threaded build has a longer header on each object, and from 3.14 more bits before a
    // string's kind. Its threads then also run their own copies of the bytecode: a code object
    // lists the `copies`, and a frame has its `copy_index`.
    uint16_t header_growth, string_state_shift, copies, copy_index;
};

struct python_build {
    unsigned minor; // as in 3.minor
    struct python_layout layout;
    char *path;
    uint32_t module;
    uint64_t offset; // in the file, of the mapping of its code
    // These count from the start of that mapping.
    uint64_t runtime;                   // _PyRuntime
    uint64_t evaluator, evaluator_size; // _PyEval_EvalFrameDefault
};

// Reads all but `module` and `evaluator_size`, which snapshots don't need. Returns false unless the
// file is a CPython that can be read.
bool python_build_read(struct python_build *build, const struct elf_file *file,
                       const struct mmap_record *mapping);

// Reads it all, and gives a note for a CPython that can't be read.
bool python_build_init(struct python_build *build, const struct runtime_mapping *mapping,
                       struct runtime_host *host);
void python_build_deinit(struct python_build *build);
