// The stubs through which a binary calls into others (its PLT). They have no symbols, so each is
// named after the function whose address it loads.
#pragma once

#include "symbols/elf/symbol_table.h"

struct plt_target {
    const char *name; // NULL if the function is chosen at run time by the one at `resolver`
    uint64_t resolver;
};

// All zeros is empty.
struct plt {
    range_list sections; // each value is the section's index
    range_list slots;    // of the global offset table; each value is an index into `targets`
    VEC(struct plt_target) targets;
    bool has_slots;
};

void plt_init(struct plt *plt, const struct elf_file *file);
void plt_deinit(struct plt *plt);

// The number of bytes that the stub at `address` has pushed, or -1 if there is no stub.
int plt_pushed_bytes(const struct plt *plt, const struct elf_file *file, uint64_t address);

// The symbol that the stub at `address` jumps to, or NULL.
const char *plt_find_target(struct plt *plt, const struct elf_file *file,
                            struct symbol_table *symbols, uint64_t address);
