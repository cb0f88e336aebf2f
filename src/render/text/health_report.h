// Shows the health of recordings (views/health.h), as rows of a table or as JSON.
//
// The table gives each problem's share of the samples, followed by its worst faults and their
// remedies. JSON lists every fault.
#pragma once

#include "render/text/table.h"
#include "views/health.h"
#include "json/writer.h"

// Adds rows of two cells, a heading and its text. `health` is sorted.
void health_add_rows(const struct health *health, struct table *table);

void health_put_json(const struct health *health, const char *key, struct json_writer *json);
