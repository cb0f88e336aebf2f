// Reads a binary's machine code, for what its unwind tables don't say.
//
// Hand-written assembly often has no table. But a function must put the stack and the saved
// registers back before it returns, so its own instructions say where they are. scorch follows the
// code from the sampled address to a return, and keeps track of each register in terms of the
// registers and the stack at the start. That gives an ordinary unwind rule, and needs no symbols.
//
// The stack is never searched for words that look like return addresses, because it is full of
// those that earlier calls left behind.
#pragma once

#include "symbols/unwind/unwind.h"

// The surroundings of one address. All places are offsets in the binary's file.
struct machine_code {
    enum architecture architecture;
    struct str file;
    uint64_t function_start, function_end; // both 0 if unknown
};

// The rule for a frame that goes on at `offset`, or NULL if no way to a return is found. A call
// that never returns can mislead it, so check that the caller which it gives made a call.
const struct unwind_rule *code_infer_rule(const struct machine_code *code, uint64_t offset,
                                          bool is_after_call, struct arena *arena);

// Whether a call may end at `offset`. `callee` is its target, or 0 if it names none.
bool code_follows_call(const struct machine_code *code, uint64_t offset, uint64_t *callee);

// Counts the function's direct calls to `callee`, and gives the last one's return address.
unsigned code_count_calls(const struct machine_code *code, uint64_t callee, uint64_t *after_call);

// Where the first call from `offset` on ends, or 0 if there is none before `end`. `callee` is as
// above.
uint64_t code_next_call(const struct machine_code *code, uint64_t offset, uint64_t end,
                        uint64_t *callee);

// Whether the function gives the stack pointer a new value, and not just adds to it, before
// `offset`.
bool code_replaces_stack_pointer(const struct machine_code *code, uint64_t offset);

// How far the stack pointer is below the frame pointer, in an x86 function that keeps one.
struct frame_depth {
    uint64_t bytes;
    bool is_exact; // otherwise it is at least that far
};

struct frame_depth code_frame_depth(const struct machine_code *code, uint64_t offset);

// Whether the function ever leaves by a jump, as compilers make of a call that comes last.
bool code_has_tail_call(const struct machine_code *code);
