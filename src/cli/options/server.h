// The options that make an experiment's commands servers.
#pragma once

#include "cli/options/parser.h"
#include "experiment/experiment.h"

extern const struct option_group server_option_group; // fills a struct server_options

// Finds options that don't go together.
MUST_CHECK struct error *server_options_check(const struct experiment_plan *plan);
