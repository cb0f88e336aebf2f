// The user's choices for symbolization. A profile names files by their paths on the machine where
// it was recorded, and these options say where binaries, debug files and sources are now.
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
    struct debuginfod *debuginfod; // NULL unless the user asked for downloads
    bool omits_inlined;
};
