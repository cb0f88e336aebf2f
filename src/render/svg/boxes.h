// The elements of a graph's boxes.
#pragma once

#include "base/buffer.h"
#include "render/svg/page.h"

// Where a graph lies on its page.
struct graph_place {
    const struct svg_page *page;
    const struct svg_graph *graph;
    double top; // of its rows
};

// Adds a <g> that holds a <title>, a <rect> and a <text>. `scratch` is overwritten.
void box_print(struct buffer *markup, const struct graph_place *place, uint32_t id,
               struct buffer *scratch);
