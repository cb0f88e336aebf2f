// Puts system metrics into a report.
//
// The page gets each run's series over time, paired between the sides, with the findings and the
// settings. Findings are worked out and worded here, so that the page and the terminal agree.
#pragma once

#include "load/report_input.h"
#include "render/html/data.h"

// Puts "system", which is null if no side has any. Add nothing to the sides afterwards.
void report_system_put(const struct report_input *sides, size_t side_count,
                       struct report_data *data);
