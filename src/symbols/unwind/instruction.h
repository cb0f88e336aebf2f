// Decodes machine code, as far as unwinding needs: how long an instruction is, where control goes
// next, and how it moves whole words between registers and the stack. All else that it computes is
// left out.
#pragma once

#include "symbols/unwind/unwind.h"

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, // to the target or to the next instruction
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN, // or a tail call into another binary, which leaves the stack the same
    FLOW_STOP,   // a trap, or no known instruction
};

enum effect_kind {
    EFFECT_SET,   // subject = base + offset
    EFFECT_LOAD,  // subject = the word at base + offset
    EFFECT_STORE, // the word at base + offset = subject
    EFFECT_SPOIL, // subject = something that isn't followed
};

// Registers have DWARF's numbers.
struct effect {
    uint8_t kind, subject, base;
    int32_t offset;
};

struct instruction {
    uint8_t size;
    enum flow flow;
    bool is_direct;   // it names its target
    int64_t distance; // from its own start to that target
    uint8_t effect_count;
    struct effect effects[3]; // in order
};

// Each decodes the instruction at the start of `bytes`.
struct instruction x86_decode(struct str bytes);
struct instruction arm_decode(struct str bytes);

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
                                   unsigned subject, unsigned base, int64_t offset)
{
    instruction->effects[instruction->effect_count++] =
        (struct effect){(uint8_t)kind, (uint8_t)subject, (uint8_t)base, (int32_t)offset};
}

// The lowest `bits` of `value`, from 1 to 64, as a signed number.
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}
