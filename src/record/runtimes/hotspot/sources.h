// Finds the source file of a Java class.
//
// A class knows only its package and its file's base name. The folder that holds the packages is
// looked for where projects keep it: in and above the places that the command line names, such as
// the class path, and in the process's working folder.
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

// All zeros is empty.
struct source_roots {
    struct buffer command_line, working_folder;
    struct intern_table folders; // likeliest first
    bool has_searched;
};

// Reads what it needs from the process, which may be gone by the time of the search.
void source_roots_init(struct source_roots *roots, uint32_t pid);
void source_roots_deinit(struct source_roots *roots);

// Replaces a path such as "shop/Cart.java" by the file's whole path, if it can be found.
void source_roots_resolve(struct source_roots *roots, struct buffer *path);
