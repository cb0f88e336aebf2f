// Says whether a verdict answers the question, so that more runs would be a waste of time.
//
// With a gate, the question is on which side of the limit the change lies. Without one, it is how
// large the change is: the range must be within the wanted precision, or within a quarter of the
// change itself, since nobody needs to know a doubling to 1%. Every measure must be known that
// well, and time too unless the measures alone decide.
#pragma once

#include "compare/gate.h"

// The estimate that best stands for the verdict, as in a line of progress: what holds up its
// gate, or else the widest measure, or else time.
const struct estimate *verdict_main_estimate(const struct verdict *verdict);

// Uses the verdict's gate, if it has one. `precision` is a share, such as 0.01.
bool verdict_is_clear(const struct verdict *verdict, double precision);
