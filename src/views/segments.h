// A stack table as a much smaller tree, for walking from the root up.
//
// Most nodes are followed by their only child. A segment is a row of such nodes, up to one that has
// an entry of the vector, no child, or a child elsewhere; so all its nodes have the same total.
#pragma once

#include "profile/stacks.h"
#include "query/vector.h"

struct segment {
    uint32_t first, last;    // stacks
    uint32_t child, sibling; // segments; 0 for none
    uint32_t entry;          // of `last`; NO_ID for none
};

// The first segment is the empty stack alone. The vector must not be a chart. The caller frees the
// array.
struct segment *segments_new(const struct stack_table *stacks, const struct vector *vector);
