// The series of one collector as a table, with a sparkline for each.
#pragma once

#include "render/system/write.h"

// `pairs` are all of one collector. Those that are not available are named below the table.
void series_table_write(const struct system_listing *listing, const struct series_pair *pairs,
                        size_t count, bool has_colour, struct output *output);
