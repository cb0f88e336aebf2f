// The colours and tooltips of one profile's flame graph, plain or from two-value folded text.
#pragma once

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
