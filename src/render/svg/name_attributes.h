// The --nameattr file of flamegraph.pl: links, tooltips and other attributes for boxes, by name.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/intern.h"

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

void name_attributes_deinit(struct name_attributes *table);
