// The test of "On the Algebraic Properties of Flame Graphs" (arXiv 2301.08941): Hotelling's
// two-sample T squared over whole stacks, with simultaneous intervals to tell which of them
// changed.
#pragma once

#include "compare/verdict.h"

// Fills the verdict's `hotelling` and its changes, or says why the test can't apply. `scales` is a
// series that multiplies each run's values.
MUST_CHECK struct error *hotelling_test(const struct run_set *set, const double *scales,
                                        struct verdict *verdict);
