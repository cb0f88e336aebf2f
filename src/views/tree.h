// Lays out a vector as a flame graph.
//
// Stacks with a common prefix merge into a tree. Each node is a *box*, as wide as the sum of the
// stacks that pass through it. A large profile has millions of nodes, of which only a few thousand
// are wide enough to see, so only those become boxes. The rest are *undrawn*. The tree keeps enough
// about them for a search to report the right share. Widths are in the vector's unit: pixels are
// left to the renderer.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "query/stack_dict.h"
#include "query/vector.h"
#include "query/view.h"

struct tree_options {
    enum sort_order sort; // of siblings; a chart keeps the order of its entries
    double min_value;     // a box with less is too narrow to draw
    uint32_t max_depth;   // a box above it is too deep to draw
    size_t max_undrawn;   // with more undrawn boxes than this, none is listed
};

struct box {
    uint32_t name, stack; // in the dictionary; both 0 for the root
    uint32_t parent;      // an earlier box; NO_ID for the root
    uint32_t depth;       // 0 for the root
    double start;         // its left edge, in the vector's unit

    union value total, self; // with and without its callees
    union value undrawn;     // the part of `total` in callees that have no box
    int64_t count;           // of samples, with its callees

    uint32_t first_entry, last_entry;      // the vector's first and last that pass through it
    uint32_t first_undrawn, undrawn_count; // its part of the tree's `undrawn`
};

struct undrawn_box {
    uint32_t name, depth;
    uint32_t size; // the number of boxes in its subtree
    double total;
};

// The value of the stacks that hold a name, each counted once however often the name recurs.
struct name_share {
    double drawn, undrawn; // by whether a box with the name is drawn for the stack
};

// Boxes or stacks that were left out for one reason.
struct omission {
    uint64_t count;
    double value; // of the stacks that end in them
};

// All zeros is safe to deinit.
struct tree {
    bool is_float, is_chart;
    VEC(struct box) boxes; // the root first, then each box before its callees, left to right
    uint32_t depth;        // of the deepest box

    struct omission narrow, deep; // of boxes
    struct omission negative;     // of stacks, which count nowhere else
    uint32_t full_depth;          // that `depth` would be without a limit

    bool lists_undrawn;
    VEC(struct undrawn_box) undrawn; // each before its callees; empty unless listed
    VEC(struct name_share) shares;   // by name
};

// Callees start at their caller's left edge, and undrawn ones take no place among them; in a chart
// each lies at its time. The root is always there, even if its total is zero.
void tree_build(struct tree *tree, const struct stack_dict *dict, const struct vector *vector,
                const struct tree_options *options);
void tree_deinit(struct tree *tree);

static inline double tree_total(const struct tree *tree)
{
    return value_as_float(tree->boxes.items[0].total, tree->is_float);
}

struct box_sum {
    double total, self;
};

// What another vector of the same dictionary has in each box, negative values included. For a chart
// it must have the same entries as the one that was drawn. The caller frees the array.
struct box_sum *tree_sum(const struct tree *tree, const struct stack_dict *dict,
                         const struct vector *vector);
