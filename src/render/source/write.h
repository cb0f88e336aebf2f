// Writes source diffs, for a terminal or as JSON. The report's page gets the same JSON.
#pragma once

#include "io/output.h"
#include "render/source/diff.h"
#include "json/writer.h"

// As a unified diff, with both sides' costs in front of each line.
void source_diff_write(const struct source_diff *diff, const char *unit, bool has_colour,
                       struct output *output);

// Puts an object into an array.
void source_diff_put_json(const struct source_diff *diff, struct json_writer *json);
