// Runs a unit's line program (DWARF 5, section 6.2), which gives each address a file and a line.
//
// The program's rows come in sequences, each for one stretch of code. A linker that discards a
// function leaves its sequence behind at address 0, from where it may reach over live code. libdw
// sorts the rows of all sequences into one list, and so mixes the two. Here they stay apart.
#pragma once

#include "base/str.h"
#include "symbols/ranges.h"

struct line_row {
    uint64_t address;
    uint32_t file, line; // the file by its number in the table's header
};

// All zeros is empty.
struct line_table {
    range_list sequences; // each value is the index of its first row << 32 | its number of rows
    VEC(struct line_row) rows;
};

// `bytes` reach from the start of the table to the end of .debug_line. Sequences that start below
// `code_start` are left out, and so is whatever follows damage.
void line_table_read(struct line_table *table, struct str bytes, uint64_t code_start);
void line_table_deinit(struct line_table *table);

// Returns NULL if no sequence covers the address.
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
