// The method of "On the Algebraic Properties of Flame Graphs" (arXiv 2301.08941).
//
// It treats a run as a vector with one component for each stack, and asks with Hotelling's
// T-squared test whether the sides' mean vectors differ. Simultaneous confidence intervals then
// tell which stacks changed. The test needs two more runs than stacks, so it suits only small
// profiles.
#pragma once

#include "compare/verdict.h"

// Fills the verdict's `hotelling` and its changes, or says why the test can't apply. `scales` has a
// factor for each run's values.
MUST_CHECK struct error *hotelling_test(const struct run_set *set, const double *scales,
                                        struct verdict *verdict);
