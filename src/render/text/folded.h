// Writes a vector as folded text.
//
// Folded text is the input of flamegraph.pl. It has a line for each stack, "root;...;leaf value".
// Most of the work is in sorting the lines, which is done on the ids of their names and on several
// threads, before any text exists.
#pragma once

#include "base/context.h"
#include "io/output.h"
#include "query/stack_dict.h"
#include "query/vector.h"
#include "query/view.h"

struct folded_options {
    // SORT_NAME is bytewise by stack, and SORT_VALUE heaviest first. A chart keeps its order.
    enum sort_order sort;
    // May be NULL. Its entries match the vector's one for one, and are written as a first value.
    const struct vector *before;
};

// The names must have come from a view with `for_joining`. Stacks whose values are all zero are
// left out.
void folded_write(const struct stack_dict *dict, const struct vector *vector,
                  const struct folded_options *options, struct output *output,
                  const struct context *context);
