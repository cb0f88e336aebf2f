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
#include "render/html/sources.h"
#include "render/verdict/ranking.h"

struct report_options {
    bool omits_source;
    unsigned max_events; // of each side; more are summed into buckets of time
};

// One part of a report: a profile, or a variant beside the base. All is borrowed.
struct report {
    struct report_input *sides;
    size_t side_count;             // 1, or 2 for a comparison
    const struct verdict *verdict; // NULL if nothing was tested
};

// Set the first five members of a zeroed writer, which borrows them. It must not move.
struct report_writer {
    const char *page;    // the bundled viewer, without data
    const char *version; // scorch's
    const struct report_options *options;
    const struct symbol_options *symbols;
    size_t variant_count; // with the base

    size_t part_count;
    struct report_data data;
    struct report_files files;
};

// Call it once, or for each variant after the base. Nothing of the part is needed afterwards.
MUST_CHECK struct error *report_writer_add(struct report_writer *writer,
                                           const struct report *report, struct warnings *warnings);

// `ranking` may be NULL.
void report_writer_finish(struct report_writer *writer, const struct variant_ranking *ranking,
                          struct output *output, struct warnings *warnings);
void report_writer_deinit(struct report_writer *writer);
