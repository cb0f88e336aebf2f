// The two kinds of flame graph: of one profile, and of the difference between two.
//
// page.h draws boxes, but leaves their colours and tooltips to its caller. A *profile graph* takes
// colours from a palette, or from the change against a second column of folded text. A
// *differential graph* takes two vectors of one dictionary, and lays them out so that code which
// only one of them has is still seen.
#pragma once

#include "compare/verdict.h"
#include "render/svg/page.h"
#include "render/svg/palette.h"
#include "views/tree.h"

struct profile_graph {
    const struct svg_style *style;
    const struct stack_dict *dict;
    const struct view *view;
    const struct vector *vector;
    const struct tree *tree; // of `vector`
    double full_value;

    struct palette *palette;
    const struct vector *before; // if not NULL, colour shows the change from it
    bool is_negated;             // changes get the opposite sign and colour
};

void profile_graph_write(const struct profile_graph *graph, struct output *output);

// Everything in it is borrowed.
struct diff_graph {
    const struct svg_style *style;
    const struct stack_dict *dict;
    const struct view *view;
    const struct vector *before, *after; // with the same entries in the same order
    double min_full_value;               // that takes the whole width; may be 0
    bool is_split;                       // what grew and what shrank, as two graphs
    bool is_negated;                     // changes get the opposite sign and colour

    // If not NULL, only its changes get colour. The vectors' entries are its set's columns.
    const struct verdict *verdict;
};

// A graph that is laid out and ready to write. All zeros is safe to deinit.
struct diff_layout {
    struct tree trees[2];
    size_t tree_count;
    double full_value;
};

MUST_CHECK struct error *diff_graph_lay_out(const struct diff_graph *graph,
                                            struct diff_layout *layout, struct warnings *warnings);
void diff_layout_deinit(struct diff_layout *layout);

void diff_graph_write(const struct diff_graph *graph, const struct diff_layout *layout,
                      struct output *output);
