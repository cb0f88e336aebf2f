// One HTML file that explains a run or a comparison. web/data/report.ts describes its data.
#pragma once

#include "analysis/compare/verdict.h"
#include "base/output.h"
#include "render/report/gather.h"
#include "symbols/options.h"

struct report_options {
    bool omits_source;
    unsigned most_events; // of each side; more are summed into buckets of time
};

struct report {
    const char *page;    // the bundled viewer, without data
    const char *version; // scorch's
    const struct report_options *options;
    const struct symbol_options *symbols;
    struct gathering *sides;
    size_t side_count;             // 1, or 2 for a comparison
    const struct verdict *verdict; // NULL if nothing was tested
};

void report_write(const struct report *report, struct output *output, struct warnings *warnings);
