// Writes the verdicts of several variants against one base.
//
// A table ranks the variants and the base, the best first. Each one's verdict follows, as write.h
// would give it alone, unless that has nothing to add to its row.
#pragma once

#include "compare/verdict.h"
#include "io/output.h"

// All is borrowed. The base is the first variant, so there is one verdict fewer than variants.
struct ranking {
    size_t count;
    const char *const *names;
    const struct verdict *const *verdicts;
};

void ranking_print_text(const struct ranking *ranking, bool has_colour, struct output *output);
void ranking_print_markdown(const struct ranking *ranking, struct buffer *out);
void ranking_print_json(const struct ranking *ranking, struct buffer *out);
