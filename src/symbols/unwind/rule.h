// An unwind rule says how to get from a frame at one address to its caller's frame.
//
// Compilers describe this in DWARF's call frame information, in .eh_frame or .debug_frame. For each
// address it gives the canonical frame address, which is the caller's stack pointer, and says where
// the return address and the saved registers are. Interpreting those tables is slow, so each row
// that is needed is converted once into the form below.
#pragma once

#include <elfutils/libdw.h>

#include "base/memory.h"

enum architecture { ARCH_OTHER, ARCH_X86_64, ARCH_AARCH64 };

// Registers have DWARF's numbers.
enum {
    X86_FRAME_POINTER = 6,
    X86_STACK_POINTER = 7,
    X86_RETURN_ADDRESS = 16,
    ARM_FRAME_POINTER = 29,
    ARM_LINK_REGISTER = 30,
    ARM_STACK_POINTER = 31,
    REGISTER_COUNT = 32,
};

enum recipe_kind {
    RECIPE_SAVED,      // in memory at the frame's base plus `offset`
    RECIPE_REGISTER,   // register `source` plus `offset`
    RECIPE_EXPRESSION, // what `operations` give
    RECIPE_SAVED_AT_EXPRESSION,
};

// How to find one value.
struct recipe {
    uint8_t kind;
    uint8_t target, source; // registers
    uint32_t operation_count;
    union {
        int64_t offset;
        const Dwarf_Op *operations;
    };
};

struct unwind_rule {
    struct recipe base; // the canonical frame address: the caller's stack pointer
    struct recipe return_address;
    const struct recipe *registers; // those that the caller had other values in
    uint8_t register_count;
    bool is_outermost;
    bool is_signal_frame; // its caller was interrupted, and made no call
};

// Returns NULL if `table`, which may be NULL, says nothing usable of `address`.
const struct unwind_rule *unwind_rule_read(Dwarf_CFI *table, enum architecture architecture,
                                           uint64_t address, struct arena *arena);

// The rule for code that has only pushed `pushed_bytes` since it was called.
const struct unwind_rule *unwind_rule_of_entry(enum architecture architecture, int pushed_bytes,
                                               struct arena *arena);
