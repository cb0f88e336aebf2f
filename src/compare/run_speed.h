// How slow the machine was during each run, read off the functions that vary least.
#pragma once

#include "compare/features.h"

// Fills a series of factors around 1. Returns false if there is too little to go on, or if the runs
// differ no more than sampling explains. Sides are ignored, so a permutation test stays valid.
// `observations` has one for each feature, as from features_sum.
bool run_speeds_estimate(const struct features *features, const double *observations,
                         double *speeds);
