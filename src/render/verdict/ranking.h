// Writes the verdicts of several variants against one base.
//
// A table ranks the variants and the base, the best first. Each one's verdict follows, as write.h
// would give it alone, unless that has nothing to add to its row.
#pragma once

#include "compare/verdict.h"
#include "experiment/lineup.h"
#include "io/output.h"
#include "json/writer.h"

// All is borrowed. The base is the first variant, so there is one verdict fewer than variants.
struct variant_ranking {
    size_t count;
    const char *const *names;
    const struct verdict *const *verdicts;
    const struct sweep_points *sweep; // may be NULL
};

void ranking_print_text(const struct variant_ranking *ranking, bool has_colour,
                        struct output *output);
void ranking_print_markdown(const struct variant_ranking *ranking, struct buffer *out);
void ranking_print_json(const struct variant_ranking *ranking, struct buffer *out);

// Puts the table, for a report's page; see `Ranking` in web/data/comparison.ts.
void ranking_put_table(const struct variant_ranking *ranking, struct json_writer *json);
