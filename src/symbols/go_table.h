// The table that Go's runtime reads for its own stack traces, known as the pclntab. Stripping must
// leave it in, so it gives a release build its names, lines, inlined calls and frame sizes.
//
// The layouts are those of Go 1.18 and later, in the runtime's symtab.go. The table is found
// through the runtime's `moduledata`, which also says where the code and the trees of inlined calls
// start. Nothing in either is trusted.
#pragma once

#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/symbol_table.h"
#include "symbols/unwind/code.h"

struct go_table;

// Borrows `file`. Returns NULL if it has no such table.
struct go_table *go_table_new(const struct elf_file *file);
void go_table_free(struct go_table *table);

void go_table_add_symbols(const struct go_table *table, struct symbol_table *symbols);

// As debug_info_expand. Does nothing outside Go's own code.
void go_table_expand(const struct go_table *table, uint64_t address, code_frame_list *frames);

// The rule for `address`, which is at `offset` in the file, or NULL outside Go's own code.
const struct unwind_rule *go_table_unwind_rule(const struct go_table *table,
                                               enum architecture architecture, uint64_t address,
                                               uint64_t offset, struct arena *arena);
