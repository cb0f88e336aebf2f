// A report's comparison: the verdict, its words, each run's values, and both sides' mean stacks.
#pragma once

#include "compare/verdict.h"
#include "render/html/data.h"

// Puts "comparison".
void report_comparison_put(const struct verdict *verdict, struct report_data *data);
