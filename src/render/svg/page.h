// Writes flame graphs as one interactive SVG file.
//
// A *page* has a title, one or more graphs, and captions. The caller supplies each graph as a tree
// (views/tree.h), with a callback that gives each box its colour and tooltip. The picture is
// complete without scripts. The embedded script.js adds zooming and searching.
#pragma once

#include "base/context.h"
#include "io/output.h"
#include "query/stack_dict.h"
#include "query/view.h"
#include "render/svg/palette.h"
#include "render/svg/style.h"
#include "views/tree.h"

// Returns the colour of a box, and adds to `tooltip` the plain text that follows its name and a
// space, such as "(3 samples, 1.20%)". The text may have several lines.
typedef struct colour box_painter(void *arg, uint32_t box, struct buffer *tooltip);

struct svg_graph {
    const struct tree *tree; // built with svg_tree_options
    const char *heading;     // may be NULL; keep it short, as it also labels the matched share
    box_painter *paint;
    void *arg;
};

// The key to colour_of_change: the words at its blue and red ends.
struct svg_legend {
    const char *blue, *red;
};

struct svg_page {
    const struct svg_style *style;
    const struct stack_dict *dict;
    const struct view *view; // for saying how frames were merged and ordered

    const struct svg_graph *graphs; // from the top down
    size_t graph_count;
    const char *metric; // may be NULL
    double full_value;  // what takes the whole width, in every graph; above 0

    const char *title;      // unless the style has one; NULL for that of the kind of graph
    const char *background; // unless the style has one; NULL for one that suits colour_of_change

    // Whole sentences for "how to read this", which adds what the two directions mean.
    const char *width_meaning;  // NULL if it is the share of the metric
    const char *colour_meaning; // NULL if there is none
    const char *remark;         // a paragraph of its own; may be NULL
    struct svg_legend legend;   // all zeros for none
};

void svg_write(const struct svg_page *page, struct output *output);

// Tells of the stacks and boxes that a tree had to leave out, other than for being narrow.
void svg_warn_of_omissions(const struct tree *tree, struct warnings *warnings);
