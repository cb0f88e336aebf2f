// The elements of a graph's boxes.
#pragma once

#include "base/buffer.h"
#include "render/svg/page.h"

// An attribute as it was last printed. A picture is mostly these, and they mostly repeat.
struct printed_number {
    long hundredths;
    size_t len; // 0 until it is printed
    char text[48];
};

enum { REMEMBERED_ROWS = 128 };

// Set the first three, which say where a graph lies on its page; the rest starts as zeros.
struct box_printer {
    const struct svg_page *page;
    const struct svg_graph *graph;
    double top; // of its rows

    struct printed_number x, width, height, label_x;
    struct printed_number y[REMEMBERED_ROWS], label_y[REMEMBERED_ROWS];
};

// Adds a <g> that holds a <title>, a <rect> and a <text>. `scratch` is overwritten.
void box_print(struct buffer *markup, struct box_printer *printer, uint32_t id,
               struct buffer *scratch);
