// The options that say how long an experiment goes on, and how its rounds are made.
#pragma once

#include "cli/options/verdict.h"
#include "experiment/experiment.h"

extern const struct option_group rounds_option_group; // fills part of a struct experiment_plan

// Finds options that don't go together, and completes the plan, which then borrows `comparison`.
MUST_CHECK struct error *rounds_options_apply(struct experiment_plan *plan,
                                              const struct record_options *record,
                                              const struct verdict_settings *comparison);

// Shows on a terminal which run is next, and the range of the change so far.
void rounds_show_step(const struct experiment_step *step);

// Tells of an experiment that ended without a clear answer, and what would give one.
void rounds_advise(const struct experiment *experiment, struct warnings *warnings);
