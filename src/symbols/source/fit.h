// Tells whether a file can be the source of a profile, where no digest says so.
//
// The evidence is what the profile says of the file: a function's name stands on its first line,
// and a line with a cost holds code. An edit that moves lines breaks that. One that changes a line
// in its place does not, and only a digest can show it.
#pragma once

#include "symbols/source/file.h"

// A line that a profile has in a file.
struct source_use {
    struct str function;
    uint32_t start_line; // 0 if unknown
    uint32_t line;
};

typedef VEC(struct source_use) source_use_list;

// Puts the lines of each function together, in order, and leaves out repeats.
void source_uses_sort(source_use_list *uses);

// How many of the sorted uses from `first` on are of one function.
size_t source_uses_of_function(const source_use_list *uses, size_t first);

struct source_fit {
    bool has_named_function; // one is where the profile says
    size_t lines;            // how many, from the top, nothing speaks against
};

// `uses` are sorted.
struct source_fit source_fit_of(const struct source_file *source, const source_use_list *uses);
