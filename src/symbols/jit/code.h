// What a JIT compiler has put where, and when.
//
// A JIT frees code and puts other code at the same address, so an address has a name only at a
// given time. Nothing says when code was freed: a name holds until another takes its place. A
// jitdump gives the time of each. A perf map gives none, but one that is read while it grows shows
// between which two readings a line came. Where that leaves several functions possible, the answer
// says so.
#pragma once

#include "base/intern.h"
#include "base/memory.h"
#include "profile/profile.h"

// From one time to another, both included, on the samples' clock.
struct period {
    uint64_t from_ns, until_ns;
};

// Starts the name of a frame that may be either of two functions.
#define MARK_AMBIGUOUS "[ambiguous:"

#define ANY_TIME ((struct period){0, UINT64_MAX})

// From here to the next one, the code is of this line.
struct jit_line {
    uint64_t offset; // from the start of the code
    uint32_t line;
    uint32_t file; // in `texts`; 0 for that of the function
};

struct jit_symbol {
    uint64_t start, size;
    struct period written;
    uint32_t name;                   // in `texts`
    uint32_t first_line, line_count; // in `lines`, by offset
};

// All zeros is empty.
struct jit_code {
    VEC(struct jit_symbol) symbols; // in the order in which they were written
    VEC(struct jit_line) lines;
    struct intern_table texts;
    bool is_v8s; // so each piece of code was named before it ran

    // Each symbol is listed in one or two blocks of addresses, of about its own size.
    struct intern_table blocks;
    id_list last_links; // by block
    VEC(struct jit_link) links;
    uint64_t block_sizes; // a bit for each that is in use
};

void jit_code_add(struct jit_code *code, struct jit_symbol symbol, struct str name);
void jit_code_deinit(struct jit_code *code);

// The frame at `address` during `period`. If several functions may have been there, it is a mark
// that names them. A caller's line is that of the byte before its return address. Returns false if
// nothing is known.
bool jit_code_find(const struct jit_code *code, struct profile *profile, uint64_t address,
                   bool is_caller, struct period period, struct frame *frame);
