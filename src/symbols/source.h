// Finds and reads a source file that a profile names. The path is the one that the compiler saw, so
// the user's replacements for folders are tried first, then the recorded machine's root, and then
// the path as it is.
#pragma once

#include <time.h>

#include "base/memory.h"
#include "symbols/options.h"

// All zeros is empty.
struct source_file {
    VEC(struct str) lines; // line 1 first, without their ends
    struct arena text;
    time_t changed_at;
};

// Returns false if the file is nowhere to be found.
bool source_file_read(struct source_file *source, struct str path,
                      const struct symbol_options *options);

void source_file_deinit(struct source_file *source);
