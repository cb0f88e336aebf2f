// Names one process's JIT code, from its jitdump or else its perf map.
//
// These files are found by the process's id alone, in a folder where anyone may write. One that is
// older than the program, or that belongs to neither the process's user nor root, is not used.
//
// A frame is named when its sample is decoded, since the same address may have another name later.
// If the name has yet to be written, the frame's location stays without one, and is *settled* later
// by the period over which it was sampled.
#pragma once

#include <sys/types.h>

#include "base/context.h"
#include "profile/profile.h"

enum jit_file_kind { JIT_DUMP, JIT_MAP, JIT_FILE_KINDS }; // the better one first

struct jit_process;

// `pid` is as this machine knows it. A live process is being recorded now. `symfs` is borrowed, and
// may be NULL; a copy in that folder comes first, and is trusted.
struct jit_process *jit_process_new(struct profile *profile, uint32_t pid, bool is_live,
                                    const char *symfs);
void jit_process_free(struct jit_process *process);

// Says where a file is or will be, unless that is known. It is opened now if it can be.
void jit_process_add_file(struct jit_process *process, enum jit_file_kind kind, const char *path);
bool jit_process_knows_path(const struct jit_process *process, enum jit_file_kind kind);

// A live process's map was seen to have this size at both times.
struct jit_map_size {
    ino_t inode;
    off_t size;
    uint64_t reached_ns, kept_ns;
};

// Tells when the lines that have yet to be read were written. Sizes must come in order of time.
void jit_process_add_map_size(struct jit_process *process, struct jit_map_size size);

// When a sample was taken.
struct jit_moment {
    uint64_t time_ns;
    uint64_t exec_ns;  // when its process began to run this program; 0 if unknown
    bool is_monotonic; // these are by CLOCK_MONOTONIC, as a jitdump's times are
};

// Takes the location of an address in this process's code, and returns the one for the stack.
// Clears `is_timeless` if a sample at another time might get another.
uint32_t jit_process_locate(struct jit_process *process, uint32_t location, bool is_caller,
                            struct jit_moment moment, bool *is_timeless);

// Reads what has been added to the files. Returns whether there are any.
bool jit_process_read(struct jit_process *process);

// Tries again to name a location that got none. Returns false if it is still waiting for one.
bool jit_process_settle(struct jit_process *process, uint32_t location, bool is_last_chance);

// Whether the code is Python's trampolines, which only call the interpreter.
bool jit_process_is_python(struct jit_process *process);

// Tells of files that were found and not used, if that left code without names.
void jit_process_warn(const struct jit_process *process, struct warnings *warnings);
