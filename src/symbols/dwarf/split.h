// Finds and opens the units of split DWARF (DWARF 5, appendix F, and GNU's extension of DWARF 4).
//
// With -gsplit-dwarf the binary keeps only a skeleton of each unit, with its lines and addresses.
// The entries are in a .dwo file, in the object file, or in a .dwp package of many units. An id
// ties the two halves together, so a file can be sought in many places and never be the wrong one.
//
// libdw 0.188 reads no packages or object files, and can't be told where to look. It is therefore
// shown each unit as a file of its own, and the addresses, which need both halves, are read here.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"
#include "symbols/options.h"
#include "symbols/ranges.h"

// The split units of one binary. Set the first four fields, which are borrowed, and zero the rest.
struct split_files {
    const struct symbol_options *options;
    const char *root;            // that the binary's process saw, or NULL
    const char *path;            // of the binary, as recorded
    const struct elf_file *file; // that holds the skeletons

    struct elf_file *package; // NULL until a unit is found in one
    char *missing;            // the first file that was not found, or NULL
};

void split_files_deinit(struct split_files *files);

struct split_unit;

// Returns NULL if `skeleton` is an ordinary unit, or if its other half is missing.
struct split_unit *split_unit_open(struct split_files *files, Dwarf_Die *skeleton);
void split_unit_free(struct split_unit *unit);

Dwarf_Die split_unit_root(const struct split_unit *unit);

// Adds the addresses that one of the unit's entries covers, each range with `value`.
void split_unit_add_ranges(const struct split_unit *unit, Dwarf_Die *die, uint64_t value,
                           range_list *ranges);
