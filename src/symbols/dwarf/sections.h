// The sections that hold an ELF file's DWARF. Each is known here by its kind, as "line" stands for
// .debug_line, or for .zdebug_line where it is compressed in GNU's older way.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"

// Decompresses the sections that scorch needs, and gives them to libdw. Returns NULL on failure.
Dwarf *sections_open(struct elf_file *file, bool with_lines);

// The contents of a section, once sections_open has been called; empty if there is none.
struct str sections_find(const struct elf_file *file, const char *kind);

// Cuts a string section after its last NUL, since libdw trusts that it ends in one.
struct str sections_whole_strings(struct str strings);
