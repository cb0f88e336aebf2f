// A recording's health, as rows of a table or as JSON.
#pragma once

#include "render/text/table.h"
#include "views/health.h"
#include "json/writer.h"

// Adds rows of two cells, a heading and its text. `health` is sorted.
void health_add_rows(const struct health *health, struct table *table);

void health_put_json(const struct health *health, const char *key, struct json_writer *json);
