// Where the files that name a program's code are now, and how much to take from them.
#pragma once

#include <stdbool.h>

#include "base/str.h"
#include "base/vec.h"

struct source_move {
    struct str from, to; // folders
};

// All zeros is the default. The text is borrowed.
struct symbol_options {
    const char *symfs; // a folder that stands for the recorded machine's root, or NULL
    VEC(const char *) debug_dirs;
    VEC(struct source_move) source_moves;
    bool omits_inlined;
};
