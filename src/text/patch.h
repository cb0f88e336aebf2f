// Picks from a unified diff the lines that touch a function.
//
// It knows no language. A function begins at a line that has its name and doesn't end a statement,
// and lasts while the lines are indented further. So the diff should have plenty of context.
#pragma once

#include "base/str.h"
#include "base/vec.h"

// The text points into the diff.
struct patch_line {
    struct str file;
    size_t number;   // in the new file
    struct str text; // with its '+', '-' or ' '
    bool follows_gap;
};
typedef VEC(struct patch_line) patch_line_list;

// Adds the changed lines that lie in the function or name it, with a little context. `function` may
// be qualified, as in "a::B<int>::run". If it is empty, all changed lines count.
void patch_select(struct str diff, struct str function, patch_line_list *lines);
void patch_lines_deinit(patch_line_list *lines);
