// A report's system metrics: the series of each side, paired, with findings and settings.
#pragma once

#include "render/html/data.h"
#include "render/html/report_input.h"

// Puts "system", which is null if no side has any. Add nothing to the sides afterwards.
void report_system_put(const struct report_input *sides, size_t side_count,
                       struct report_data *data);
