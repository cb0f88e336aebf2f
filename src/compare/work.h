// Scales runs of a fixed length to the same amount of work: that of an average base run.
//
// Where a function got twice as slow, such a run holds as many samples of it as before, for half
// the work. After scaling it holds twice as many, and the usual search names it.
//
// With a measure such as requests a second, each run is divided by its rate. In a suite, each
// benchmark has a stretch of its own, and the iterations that the suite prints leave out those of
// its calibration. So the stacks under a benchmark's function keep their proportions, and are
// scaled to a sum that follows its time for one iteration. The other stacks are the suite's own
// work, and stay as they are, unless they must hold the one benchmark whose function wasn't found.
#pragma once

#include "compare/verdict.h"

// Does nothing unless the verdict's measures allow it. Otherwise it marks the set as scaled.
void work_equalize(struct run_set *set, const struct verdict *verdict);
