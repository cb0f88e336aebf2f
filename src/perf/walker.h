// Finds the stack of a sample, in two steps.
//
// Unwinding yields a list of frames. The kernel supplies a call chain for its own part of the
// stack. For the process's part it supplies more of that chain, which it found by following frame
// pointers, or a copy of the registers and the top of the stack, or both. A copy is unwound here
// with the binaries' unwind rules. Where it ends, the chain carries on for as long as the functions
// keep frame pointers.
//
// No caller is left out in silence. Where some may be missing in the middle of an unwound stack, a
// frame called [broken] stands in for them.
//
// Interning then turns the list into one of the profile's stacks. The steps are apart so that code
// which knows a language's runtime can edit the list in between: each frame's stack pointer says
// which part of the copy is its own.
#pragma once

#include "perf/location_cache.h"
#include "perf/records.h"
#include "profile/truncation.h"

struct unwound_frame {
    uint64_t
        address; // in the process or the kernel; for a caller, the return address; 0 for a mark
    uint64_t stack_pointer; // 0 where unknown, as in a call chain from the kernel
    uint32_t location;      // in the profile
};

// Whether the outermost frame is the thread's start, and if not, why.
enum stack_end { STACK_COMPLETE, STACK_TRUNCATED, STACK_BROKEN };

struct unwound_stack {
    VEC(struct unwound_frame) frames; // innermost first
    size_t kernel_frames;             // how many of the first are outside the process
    enum stack_end end;
    struct jit_moment moment; // which decides the names of JIT code
    // The sample's copy of the user stack, borrowed from its record, and the address that it was
    // copied from. It is empty unless it was unwound.
    struct str copy;
    uint64_t copy_address;
};

// Knows the frames of code that a runtime generated, which has no unwind rules. It is asked before
// each frame of a copy, and returns false if the frame is none of its own. Otherwise it adds
// frames, and sets the stack's `end`. If that is STACK_COMPLETE, it has moved the unwinder on to
// their caller, further up the copy, and the walker carries on from there.
struct walker_guide {
    void *arg;
    bool (*unwind)(void *arg, const struct perf_sample *sample, struct unwinder *unwinder,
                   struct unwound_stack *stack);
};

struct cached_chain {
    uint64_t hash;
    uint32_t stack;
};

struct stack_walker {
    struct profile *profile;
    struct task_table *tasks;
    struct location_cache location_cache;
    enum architecture architecture;
    struct cached_chain *chains;
    struct call_gap thread_root;  // the outermost call of the last thread that was unwound whole
    struct unwound_stack unwound; // of the current sample
    bool is_timeless;             // the last stack that was interned would be the same at any time
    id_list locations;            // the same, outermost first
    uint64_t truncations[TRUNCATION_COUNT]; // of unwound stacks
};

// Borrows `files` and `tasks`.
void walker_init(struct stack_walker *walker, struct file_table *files, struct task_table *tasks);
void walker_deinit(struct stack_walker *walker);

// The first step, for a sample of the process that has `space`. The result belongs to the walker
// and lasts until its next sample. The caller may add, replace or remove frames. `guide` may be
// NULL.
struct unwound_stack *walker_unwind(struct stack_walker *walker, const struct perf_event_attr *attr,
                                    const struct perf_sample *sample,
                                    const struct address_space *space,
                                    const struct walker_guide *guide);

// Gives an unwinder, whose architecture is set, the sample's registers. Returns false if it has
// none.
bool walker_load_registers(const struct perf_event_attr *attr, const struct perf_sample *sample,
                           struct unwinder *unwinder);

// Sets `registers` to their values in a frame of the stack that was just unwound, or to 0 where a
// callee may have changed them. All are 0 if the way to that frame took more than unwind rules.
void walker_kept_registers(struct stack_walker *walker, const struct perf_event_attr *attr,
                           const struct perf_sample *sample, size_t frame,
                           uint64_t registers[REGISTER_COUNT]);

// The second step. Returns the profile's stack, under a mark if it is truncated or broken.
uint32_t walker_intern(struct stack_walker *walker, const struct unwound_stack *unwound);

// Takes both steps, unless the sample is only a call chain that has been seen before.
uint32_t walker_stack(struct stack_walker *walker, const struct perf_event_attr *attr,
                      const struct perf_sample *sample, const struct address_space *space);
