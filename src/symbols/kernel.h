// Finds the names of the recorded kernel's functions.
//
// They come from /proc/kallsyms if the recorded kernel is the one that is running, and otherwise
// from a saved copy of that list or from vmlinux. The kernel is loaded at a random address on each
// boot, so the recording gives the address of one known symbol, the anchor, from which the shift
// follows.
#pragma once

#include "symbols/kernel_text.h"
#include "symbols/options.h"

// What a recording says of its kernel. The text is borrowed, and any part may be empty or 0.
struct kernel_identity {
    struct str build_id, release;
    struct str anchor; // a symbol, such as "_text"
    uint64_t anchor_address;
};

// Whether the recorded kernel is the one that is running. If the recording doesn't say, it is
// assumed to be, unless the options give another machine's root.
bool kernel_is_running(const struct kernel_identity *identity,
                       const struct symbol_options *options);

// All zeros is empty.
struct kernel_symbols {
    const struct kernel_identity *identity;
    const struct symbol_options *options;
    struct kernel_text text;
    struct symbol_table table; // of the rest; read only for an address that is not in `text`
    struct elf_file *image;    // vmlinux, if the names come from that
    uint64_t shift;            // the table's addresses minus the recording's: each boot moves them
    uint64_t text_end;         // by the table
    uint64_t highest;          // of the addresses that are wanted; set it before loading
    bool has_table, saw_other_build;
};

// Reads the running kernel's list if it is the recorded one, and else a saved list or vmlinux.
// Borrows the identity and the options.
void kernel_symbols_load(struct kernel_symbols *kernel, const struct kernel_identity *identity,
                         const struct symbol_options *options);

// Returns NULL if unknown. `is_core` is false for loadable modules, which move on their own.
const char *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address, bool is_core);

void kernel_symbols_deinit(struct kernel_symbols *kernel);

// The kernel hides its addresses from ordinary users, and a recording that held one would give away
// the shift. So a recording holds offsets: from the start of the kernel's code, or for modules and
// BPF programs from a random place, as their distance from that start would tell as much.
struct kernel_origin {
    uint64_t text;   // 0 if this user may not know it
    uint64_t random; // not 0
};

struct kernel_origin kernel_origin_find(void);

// Other addresses stay as they are, and so do all if the origin is zeros.
uint64_t kernel_origin_offset(struct kernel_origin origin, uint64_t address);
