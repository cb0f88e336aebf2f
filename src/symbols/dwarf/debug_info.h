// Looks up an address in DWARF debug information, which gives its file and line, and the calls that
// the compiler inlined there. One address can thus stand for several frames.
//
// DWARF is often far larger than the code, and a profile touches little of it. A compilation unit
// is therefore read only once an address falls in it.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"
#include "symbols/options.h"

// The text lives as long as the binary that it came from. Any of it may be NULL.
struct code_frame {
    const char *function;      // perhaps mangled
    const char *folder, *file; // `folder` is set if `file` is relative to it
    uint32_t line, start_line;
    bool is_plt_entry; // of the function, in the PLT
};

// Outermost first.
typedef VEC(struct code_frame) code_frame_list;

struct debug_info;

bool elf_file_has_dwarf(const struct elf_file *file);

// Where a binary was, which tells where to look for its split DWARF.
struct binary_origin {
    const struct symbol_options *options;
    const char *root, *path; // the root may be NULL
};

// Borrows everything; `supplement` may be NULL. Returns NULL if the DWARF can't be read.
struct debug_info *debug_info_new(struct elf_file *file, struct elf_file *supplement,
                                  struct binary_origin origin, bool with_lines);
void debug_info_free(struct debug_info *info);

void debug_info_move(struct debug_info *info, struct binary_origin origin);

// Whether any unit that it has read is in another file, or should have been.
bool debug_info_is_split(const struct debug_info *info);

// `frames` holds the function that owns `address`. Adds those inlined into it, and fills in what
// is missing. Addresses are fastest in ascending order.
void debug_info_expand(struct debug_info *info, uint64_t address, code_frame_list *frames);

// The MD5 of `file`, which is that of a frame at `address`. It is empty if the compiler gave none.
struct str debug_info_digest(struct debug_info *info, uint64_t address, const char *file);

// A file of split DWARF that was needed and not found, or NULL.
const char *debug_info_missing_file(const struct debug_info *info);

// The unwind rules of .debug_frame, or NULL.
Dwarf_CFI *debug_info_unwind_rules(struct debug_info *info);
