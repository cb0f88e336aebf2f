// Puts the source code of hot functions into a report.
//
// A report is opened on machines that lack the source, so it carries the lines that its source view
// needs. It is also passed on to other people, so it takes only the hot functions, and only from
// files that are named like source code.
#pragma once

#include "render/html/events.h"
#include "symbols/options.h"

// Puts an object for each hot function into an array that the caller has begun. Adds the path of
// each file that was read to `files`.
void report_sources_put(const struct report_code *code, const struct report_traces *traces,
                        const struct symbol_options *options, struct json_writer *json,
                        struct intern_table *files);
