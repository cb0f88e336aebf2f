// The names of a binary's or a kernel's functions, by address.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "symbols/elf/file.h"
#include "symbols/ranges.h"

struct symbol {
    const char *name; // as stored, perhaps mangled
    uint8_t binding;  // STB_LOCAL, STB_GLOBAL or STB_WEAK
    bool has_size;    // without one, it ends where the next begins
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

// Returns the name of the function at `address`, or NULL. Among aliases it picks as perf does.
const char *symbol_table_find(struct symbol_table *table, uint64_t address);

void symbol_table_deinit(struct symbol_table *table);

// The string table that a symbol table's header links to, cut after its last NUL.
struct str elf_symbol_names(const struct elf_file *file, const GElf_Shdr *header);
