// Shows a function's source code with the cost of each line, for a terminal or as JSON.
//
// A profile says only which lines were sampled, so the function's extent is guessed from those and
// from the indentation. Long stretches without a cost are left out.
#pragma once

#include "io/output.h"
#include "symbols/source/file.h"
#include "views/top.h"
#include "json/writer.h"

struct source_listing {
    const struct stack_dict *dict;
    const struct vector *vector;
    const struct annotated_function *function;
    const struct source_file *source; // without lines if it wasn't found
    union value whole;                // the vector's total
};

// Stands for a long stretch of lines without a cost.
enum { LISTING_GAP = 0 };

// Adds the numbers of the lines worth showing, in order. It needs no dictionary or vector.
void listing_choose_lines(const struct source_listing *listing, id_list *lines);

enum { LONGEST_LINE = 400 }; // minified scripts have one line

// Adds a line's text, with tabs as spaces, and cut short if it is very long.
void listing_print_text(struct str whole, struct buffer *cell);

void listing_write(const struct source_listing *listing, bool has_colour, struct output *output);

// Gives only the lines that have a cost.
void listing_put_json(const struct source_listing *listing, struct json_writer *json);
