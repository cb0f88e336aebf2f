// P-values for many series at once, adjusted so that they bound the chance of any false alarm.
#pragma once

#include "stats/two_sample.h"

// Whether the runs can be split into two sides in enough ways for a permutation test at `alpha`.
bool design_can_permute(struct design design, double alpha);

// Fills `p` for `count` series of sample counts, which lie one after another. With enough runs this
// is Westfall and Young's step-down max-T test; else Holm's correction of an approximate t.
void adjusted_p_values(struct design design, double alpha, const double *observations, size_t count,
                       double *p);

// Roughly the change in a series, one of `count`, that would be found four times out of five, is
// observations_standard_error times this.
double detectable_errors(struct design design, double alpha, size_t count);

// Of the difference between the sides, in counts, with the variance floor that the test uses.
double observations_standard_error(struct design design, double alpha, const double *counts);
