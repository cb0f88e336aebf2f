// Finds the name of the function at an address, in a binary or in the kernel.
//
// Names come from the symbol table, where several symbols may share an address and some have no
// size. The procedure linkage table (PLT), through which a binary calls into other libraries, has
// no symbols at all. Each of its entries is named after the function that it jumps to.
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "symbols/elf/file.h"
#include "symbols/ranges.h"

struct symbol {
    const char *name; // as stored, perhaps mangled
    uint8_t binding;  // STB_LOCAL, STB_GLOBAL or STB_WEAK
    bool has_size;    // without one, it ends where the next begins
    bool is_obsolete; // it is kept only for programs that were linked with an older version
};

// All zeros is empty.
struct symbol_table {
    range_list ranges; // of indexes into `symbols`
    VEC(struct symbol) symbols;
    struct arena names; // those that lie in no file
    struct buffer scratch;
};

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t end,
                      struct symbol symbol);

// Adds the functions of the file's section of type SHT_SYMTAB or SHT_DYNSYM. Their names are
// borrowed from the file. Returns false if it has no such section.
bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, unsigned type);

// Call this between adding and finding.
void symbol_table_sort(struct symbol_table *table);

// Returns the name of the function at `address`, or NULL. Among aliases it picks the one that
// programs most likely call, and it leaves out the version: "free", not "cfree@GLIBC_2.2.5".
const char *symbol_table_find(struct symbol_table *table, uint64_t address);

void symbol_table_deinit(struct symbol_table *table);

// The address that the linker gave a function or variable which the file defines.
bool elf_find_symbol(const struct elf_file *file, struct str name, uint64_t *address);

// Likewise for the byte at `offset` in the file, where a mapping of its code starts.
bool elf_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

// Whether any segment is loaded at that address.
bool elf_holds_address(const struct elf_file *file, uint64_t address);

// The name of the variable that holds `address`, or NULL. Sets `inside` to how far into it that is.
const char *elf_find_variable(const struct elf_file *file, uint64_t address, uint64_t *inside);

struct plt_target {
    const char *name; // NULL if the function is chosen at run time by the one at `resolver`
    uint64_t resolver;
};

// The procedure linkage table. All zeros is empty.
struct plt {
    range_list sections; // each value is the section's index
    range_list slots;    // of the global offset table; each value is an index into `targets`
    VEC(struct plt_target) targets;
    bool has_slots;
};

void plt_init(struct plt *plt, const struct elf_file *file);
void plt_deinit(struct plt *plt);

// The number of bytes that the PLT entry at `address` has pushed, or -1 if there is no PLT entry.
int plt_pushed_bytes(const struct plt *plt, const struct elf_file *file, uint64_t address);

// The symbol that the PLT entry at `address` jumps to, or NULL.
const char *plt_find_target(struct plt *plt, const struct elf_file *file,
                            struct symbol_table *symbols, uint64_t address);
