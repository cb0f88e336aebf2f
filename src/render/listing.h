// A function's source with each line's cost, for a terminal or as JSON.
#pragma once

#include "analysis/annotation.h"
#include "base/output.h"
#include "formats/json_writer.h"
#include "symbols/source.h"

struct source_listing {
    const struct space *space;
    const struct vector *vector;
    const struct annotated_function *function;
    const struct source_file *source; // without lines if it wasn't found
};

void listing_write(const struct source_listing *listing, bool has_colour, struct output *output);

// Gives only the lines that have a cost.
void listing_put_json(const struct source_listing *listing, struct json_writer *json);
