// Unwinds a copy of a thread's stack, one frame at a time.
//
// The unwinder starts from the registers at the moment of the sample. Each step applies the rule
// for the current address, and leaves the registers as the caller had them. Memory is read only
// from the copy, so a stack that is deeper than the copy ends early.
#pragma once

#include "base/str.h"
#include "symbols/unwind/rule.h"

struct unwinder {
    enum architecture architecture;
    uint64_t pc;
    uint64_t registers[REGISTER_COUNT];
    struct str stack; // the copy, which starts at `stack_address`
    uint64_t stack_address;
    bool is_after_call; // `pc` is a return address, so the frame's own code lies just before it
    bool is_stack_pointer_unsure;
    bool ran_off_copy; // the last step needed memory beyond the end of the copy
};

enum unwind_step { UNWIND_MOVED, UNWIND_FINISHED, UNWIND_FAILED };

// Moves to the caller. Where there is no rule, it follows the frame pointer.
enum unwind_step unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule);

// The rule for a frame in one of Python's trampolines, or NULL if it keeps a frame pointer.
const struct unwind_rule *unwind_rule_of_trampoline(const struct unwinder *unwinder);

// Whether the frame is the kernel's return from a signal handler on AArch64, which has no rule.
bool unwind_is_at_arm_signal(const struct unwinder *unwinder);

// A code address without the signature that Arm's pointer authentication puts in its top bits.
static inline uint64_t arm_strip_signature(uint64_t address)
{
    return address & ((UINT64_C(1) << 48) - 1);
}
