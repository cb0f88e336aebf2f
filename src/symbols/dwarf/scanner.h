// Finds the DWARF entries of one kind that cover code, among the many that don't.
//
// libdw takes a lock and looks up an abbreviation for each entry that it passes, and then goes
// through the attributes one by one. Here each abbreviation becomes a few steps, of which most
// entries need only one.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/vec.h"

typedef VEC(Dwarf_Die) die_list;

// All zeros is empty. It must not outlast the units that it has scanned.
struct scanner {
    struct entry_shape *shapes;
};

// What to collect below an entry, and which entries to look inside.
struct scan {
    int wanted_tag;
    bool (*enters)(int tag);
};

// Sets `found` to the wanted entries below `root` that have addresses, each before those that it
// holds. Damage ends the search. Returns how many bytes it passed.
size_t scanner_find(struct scanner *scanner, Dwarf_Die *root, struct scan scan, die_list *found);

void scanner_deinit(struct scanner *scanner);
