// The options that read a program's own numbers from its output.
#pragma once

#include "cli/options/parser.h"
#include "experiment/run_output.h"

extern const struct option_group measure_option_group; // fills a struct measure_patterns

MUST_CHECK struct error *measure_options_check(const struct measure_patterns *patterns);
