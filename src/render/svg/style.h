// The user's choices for how an SVG looks.
//
// A *style* holds titles, fonts and sizes, much as flamegraph.pl's options do. From it follow the
// limits for laying out a tree, and the wording of amounts. It also holds the *name attributes* of
// flamegraph.pl: links, tooltips and other attributes that a file gives to the boxes of certain
// names.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/intern.h"
#include "query/vector.h"
#include "render/svg/palette.h"
#include "views/tree.h"

struct box_attributes {
    bool is_link;      // the box is an <a>, not a <g>
    struct str title;  // replaces the tooltip unless it is empty
    struct str markup; // well-formed attributes, each after a space
};

// All zeros is empty.
struct name_attributes {
    struct intern_table names;
    VEC(struct box_attributes) list; // by name
    struct arena arena;
};

// Each line is a name and then key=value pairs, with tabs between.
MUST_CHECK struct error *name_attributes_read(struct name_attributes *table, struct str text);

// All zeros for a name that has none.
struct box_attributes name_attributes_find(const struct name_attributes *table, struct str name);

// In pixels: at each side of the picture, and between the edge of a box and its label.
enum { SVG_MARGIN = 10, SVG_LABEL_INSET = 3 };

// It borrows its text, which may hold any bytes. Lengths are in pixels.
struct svg_style {
    const char *title, *subtitle, *notes; // each may be NULL
    const char *encoding;                 // NULL for UTF-8; else one that holds ASCII unchanged
    const char *background;               // one that svg_background knows; NULL for the page's
    const char *font;
    double font_size;
    double font_width; // of an average character, as a share of `font_size`
    unsigned width, row_height;
    bool is_inverted; // the root is at the top

    struct min_width {
        double amount;
        bool is_percent;
    } min_width;

    const char *name_type;  // starts the status line
    const char *count_name; // NULL for the vector's own unit
    double factor;          // multiplies the values that are shown

    struct name_attributes attributes;
};

void svg_style_init(struct svg_style *style);
void svg_style_deinit(struct svg_style *style);

// The two ends of a background's gradient, by its name or from "#rrggbb".
bool svg_background(const char *name, struct colour *top, struct colour *bottom);

// For each of `graph_count` trees on one page, where `full_value` takes the whole width.
struct tree_options svg_tree_options(const struct svg_style *style, enum sort_order sort,
                                     double full_value, size_t graph_count);

// How a vector's values are worded. It borrows from the style and the vector.
struct svg_units {
    const char *unit;
    const char *word; // follows the plain number; NULL to scale it to `unit`
    double factor;
    bool is_samples; // a value is just its number of samples
};

void svg_units_init(struct svg_units *units, const struct svg_style *style,
                    const struct vector *vector);

// Adds text such as "1,234 samples", "2.31 s" or "5,120 cycles".
void svg_print_amount(struct buffer *buffer, const struct svg_units *units, union value value,
                      bool is_float);
