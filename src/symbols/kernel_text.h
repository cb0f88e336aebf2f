// The names of the running kernel's own functions, without those of its modules.
//
// The kernel takes tens of milliseconds to list its symbols, and these stay the same until it
// restarts. So they are packed into a table that the process and the cache on disk both keep. The
// table holds offsets, and is of use only to a user who may see where the kernel starts.
#pragma once

#include "symbols/elf/symbol_table.h"

// All zeros is empty.
struct kernel_text {
    uint64_t start;    // the address of _stext
    struct str packed; // lasts as long as the process
};

// Returns what this process or an earlier one has kept, if anything.
struct kernel_text kernel_text_recall(struct str build_id, uint64_t start);

// Keeps the functions from `start` to `end` of a sorted table.
void kernel_text_keep(struct str build_id, const struct symbol_table *table, uint64_t start,
                      uint64_t end);

// From its start to that of its last function. It is empty if nothing was kept.
struct range kernel_text_span(struct kernel_text text);

// Returns NULL for an address outside it.
const char *kernel_text_find(struct kernel_text text, uint64_t address);
