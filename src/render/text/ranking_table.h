// Shows a ranking of functions (views/top.h), as a table for a terminal or as JSON.
//
// Each row has a function's self and total cost. The table also gives each as a share of the
// vector's total.
#pragma once

#include "io/output.h"
#include "views/top.h"
#include "json/writer.h"

struct ranking_source {
    const struct stack_dict *dict;
    const struct vector *vector;
    size_t limit; // of rows; 0 for all
};

// Adds a value of the vector in words, with its count if that says more: "263 ms in 262 samples".
void ranking_print_sum(struct buffer *text, const struct vector *vector, union value value,
                       int64_t count);

// `heading` stands over the names.
void ranking_write_table(const struct ranking_source *source, const struct ranking *ranking,
                         const char *heading, bool has_colour, struct output *output);

void ranking_put_json(const struct ranking_source *source, const struct ranking *ranking,
                      const char *key, struct json_writer *json);
