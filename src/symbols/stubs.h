// The stubs through which a binary calls into others (its PLT). They have no symbols, so each is
// named after the function whose address it loads.
#pragma once

#include "symbols/symbol_table.h"

struct stub_target {
    const char *name; // NULL if the function is chosen at run time by the one at `resolver`
    uint64_t resolver;
};

// All zeros is empty.
struct stub_table {
    range_list sections; // each value is the section's index
    range_list slots;    // of the global offset table; each value is an index into `targets`
    VEC(struct stub_target) targets;
    bool has_slots;
};

void stubs_init(struct stub_table *stubs, const struct elf_file *file);
void stubs_deinit(struct stub_table *stubs);

// The number of bytes that the stub at `address` has pushed, or -1 if there is no stub.
int stubs_pushed_bytes(const struct stub_table *stubs, const struct elf_file *file,
                       uint64_t address);

// The symbol that the stub at `address` jumps to, or NULL.
const char *stubs_find_target(struct stub_table *stubs, const struct elf_file *file,
                              struct symbol_table *symbols, uint64_t address);
