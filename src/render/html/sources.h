// The source text that a report carries: that of its hot functions.
#pragma once

#include "render/html/traces.h"
#include "symbols/options.h"

// Puts an object for each hot function into an array that the caller has begun. Adds the path of
// each file that was read to `files`.
void report_sources_put(const struct report_code *code, const struct report_traces *traces,
                        const struct symbol_options *options, struct json_writer *json,
                        struct intern_table *files);
