// Puts a comparison into a report.
//
// The page does no statistics. It gets the verdict with its wording, each run's values for the
// plots, both sides' mean stacks for the differential flame graph, and the source of the causes.
// web/data/comparison.ts describes the result.
#pragma once

#include "compare/verdict.h"
#include "load/report_input.h"
#include "render/html/sources.h"

// Puts "comparison". `files` is NULL if the report is to hold no source.
MUST_CHECK struct error *report_comparison_put(const struct verdict *verdict,
                                               const struct report_input *sides,
                                               struct report_files *files,
                                               struct report_data *data);
