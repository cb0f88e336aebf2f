// Writes the HTML report: one self-contained file that explains a profile or a comparison.
//
// The viewer is written in TypeScript (web/), and is bundled into a page at build time. Writing a
// report means copying that page, and putting the data into the place that it leaves open. This
// file writes the top level of the data, and its neighbours each write one part. web/data/report.ts
// describes the result.
#pragma once

#include "compare/verdict.h"
#include "io/output.h"
#include "load/report_input.h"
#include "symbols/options.h"

struct report_options {
    bool omits_source;
    unsigned max_events; // of each side; more are summed into buckets of time
};

struct report {
    const char *page;    // the bundled viewer, without data
    const char *version; // scorch's
    const struct report_options *options;
    const struct symbol_options *symbols;
    struct report_input *sides;
    size_t side_count;             // 1, or 2 for a comparison
    const struct verdict *verdict; // NULL if nothing was tested
};

void report_write(const struct report *report, struct output *output, struct warnings *warnings);
