// Fits a function's name into a label or a column.
//
// A C++ or Rust name is mostly template arguments, and says what the function does only at its end.
// So the arguments give way first, then the outer scopes, and the function's own name last:
//
//     std::vector<std::pair<int, long>>::push_back
//     std::vector<std::pa…>::push_back
//     …vector<…>::push_back
//     push_b…
//
// Of a place such as " (parse.c:12)", the line's number stays.
//
// The flame graph's script.js does the same after a zoom, and web/engine/name.ts in the report.
#pragma once

#include "base/buffer.h"

// The width beyond which a table or a sentence cuts template arguments.
enum { WIDEST_NAME = 100 };

// Both add `name` with `mark` wherever they cut. The first cuts only template arguments, so its
// result may still be too wide. For the second, `columns` must hold at least the mark.
void shorten_arguments(struct buffer *out, struct str name, size_t columns, const char *mark);
void shorten_name(struct buffer *out, struct str name, size_t columns, const char *mark);

// As shorten_arguments for each of a table's names. Those that would then look the same keep the
// part in which they differ, even if that makes them too wide.
void shorten_apart(struct buffer *outs, const struct str *names, size_t count, size_t columns,
                   const char *mark);
