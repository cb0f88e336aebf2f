// Unwinds a copy of a thread's stack, one frame at a time.
//
// An unwind rule says how to get from a frame at one address to its caller's frame.
// Compilers describe this in DWARF's call frame information, in .eh_frame or .debug_frame. For each
// address it gives the canonical frame address, which is the caller's stack pointer, and says where
// the return address and the saved registers are. Interpreting those tables is slow, so each row
// that is needed is converted once into the form below.
//
// The unwinder starts from the registers at the moment of the sample. Each step applies the rule
// for the current address, and leaves the registers as the caller had them. Memory is read only
// from the copy, so a stack that is deeper than the copy ends early.
#pragma once

#include <elfutils/libdw.h>

#include "base/memory.h"
#include "base/str.h"

enum architecture { ARCH_OTHER, ARCH_X86_64, ARCH_AARCH64 };

#if defined(__x86_64__)
#define OWN_ARCHITECTURE ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE ARCH_AARCH64
#else
#define OWN_ARCHITECTURE ARCH_OTHER
#endif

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

static inline uint8_t stack_pointer_of(enum architecture architecture)
{
    return architecture == ARCH_X86_64 ? X86_STACK_POINTER : ARM_STACK_POINTER;
}

static inline uint8_t frame_pointer_of(enum architecture architecture)
{
    return architecture == ARCH_X86_64 ? X86_FRAME_POINTER : ARM_FRAME_POINTER;
}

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

struct recipe recipe_of_register(Dwarf_Word source, Dwarf_Word offset);
struct recipe recipe_of_expression(enum recipe_kind kind, const Dwarf_Op *operations, size_t count,
                                   struct arena *arena);

struct unwind_rule {
    struct recipe base; // the canonical frame address: the caller's stack pointer
    struct recipe return_address;
    const struct recipe *registers; // those that the caller had other values in
    uint8_t register_count;
    bool is_outermost;
    bool is_signal_frame; // its caller was interrupted, and made no call
    bool is_inferred;     // from machine code
    bool is_doubtful;     // that took a guess at where a call or a computed jump leads
    bool switches_stack;  // the caller's frame is on another stack
    // The frame pointer points at a frame record, which is the caller's frame pointer followed by
    // the return address. Such records make up the kernel's call chain.
    bool has_frame_record;
    bool lacks_recipes; // so only a frame record can lead on
};

// For a function of which nothing is known but that it has a frame record.
extern const struct unwind_rule unwind_rule_of_frame_record;

// Copies `rule` and the recipes for its registers.
struct unwind_rule *unwind_rule_new(struct unwind_rule rule, const struct recipe *registers,
                                    unsigned count, struct arena *arena);

// How to find the caller's value of a register, or NULL if the function has left it alone.
const struct recipe *unwind_rule_recipe(const struct unwind_rule *rule, unsigned number);

// Whether the rule has the frame pointer saved just below the return address.
bool unwind_rule_saves_record(const struct unwind_rule *rule, enum architecture architecture);

// Returns NULL if `table`, which may be NULL, says nothing usable of `address`.
const struct unwind_rule *unwind_rule_read(Dwarf_CFI *table, enum architecture architecture,
                                           uint64_t address, struct arena *arena);

// The rule for code that has only pushed `pushed_bytes` since it was called.
const struct unwind_rule *unwind_rule_of_entry(enum architecture architecture, int pushed_bytes,
                                               struct arena *arena);

struct unwinder {
    enum architecture architecture;
    uint64_t pc;
    uint64_t registers[REGISTER_COUNT];
    struct str stack; // the copy, which starts at `stack_address`
    uint64_t stack_address;
    uint64_t
        signature_bits; // those of a return address that hold Arm's pointer authentication code
    bool is_after_call; // `pc` is a return address, so the frame's own code lies just before it
    bool is_stack_pointer_unsure;
    bool ran_off_copy;   // the last step needed memory beyond the end of the copy
    bool has_left_stack; // a signal handler ran on the copied stack, and this frame is on another
};

enum unwind_step { UNWIND_MOVED, UNWIND_FINISHED, UNWIND_FAILED };

// Moves to the caller. Where there is no rule, it follows the frame pointer.
enum unwind_step unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule);

// The address of the frame's own record, or 0 if its rule gives it none.
uint64_t unwind_frame_record(struct unwinder *unwinder, const struct unwind_rule *rule);

// Reads a word of the copy. Returns false if it lies outside.
bool unwind_peek(const struct unwinder *unwinder, uint64_t address, uint64_t *value);

// The rule for a frame in one of Python's trampolines, or NULL if it keeps a frame pointer.
const struct unwind_rule *unwind_rule_of_trampoline(const struct unwinder *unwinder);

// Whether the frame is the kernel's return from a signal handler on AArch64, which has no rule.
bool unwind_is_at_arm_signal(const struct unwinder *unwinder);
