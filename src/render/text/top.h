// Prints the total of a vector, followed by rankings: either one of all functions, or those of the
// callers and callees of some functions. Waits for locks follow, if there are any.
#pragma once

#include "render/text/ranking_table.h"
#include "views/contention.h"

// One ranking. `key` names it in JSON, and `heading` stands over its names in text.
struct top_table {
    const char *key, *heading;
    struct pattern *pattern; // NULL when all functions are listed
    struct ranking ranking;
    struct ranking_row matched;
};

typedef VEC(struct top_table) top_table_list;

void top_write_text(const struct ranking_source *source, const top_table_list *tables,
                    const struct contention *contention, bool has_colour, struct output *output);
void top_write_json(const struct ranking_source *source, const top_table_list *tables,
                    const struct contention *contention, struct output *output);
