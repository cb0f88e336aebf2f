// Names a function from its DWARF entry, which is all that an inlined function has.
//
// Most entries hold the function's symbol. GCC leaves that out for what is private to a file, so
// that such a lambda is only "operator()". Its name is then put together from the entries around
// it, as a demangler would print it: "parse(int)::{lambda(long)#2}::operator()". Rust's symbols
// call every closure "{{closure}}", and the entry has its number. Neither name holds a line, so
// both stay the same when code moves.
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/intern.h"
#include "base/memory.h"
#include "symbols/dwarf/scanner.h"

// All zeros is empty.
struct function_names {
    struct intern_table named; // the addresses of entries
    VEC(const char *) names;   // by id in `named`
    struct arena text;

    // An entry has no link to its parent, so that is found from above. These remember the way.
    const Dwarf_CU *unit;
    struct intern_table parents; // the addresses of entries in that unit
    VEC(die_list) children;      // by id in `parents`
};

void function_names_deinit(struct function_names *names);

// Names a function whose `symbol` may be NULL. The result may be mangled, or NULL. It lasts as long
// as `names` and the DWARF do.
const char *function_names_of_function(struct function_names *names, Dwarf_Die *function,
                                       const char *symbol);

// Likewise for a call that was inlined into the function called `owner`, which may be NULL.
const char *function_names_of_call(struct function_names *names, Dwarf_Die *call,
                                   const char *owner);
