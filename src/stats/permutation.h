// Tests many variables at once, while bounding the chance of any false alarm among them.
//
// Testing each of 200 variables at 5% would flag about ten by chance. A permutation test avoids
// that. If base and new do not differ, then any reassignment of the runs to the two sides is as
// likely as the true one. So it tries many reassignments, and counts how often the strongest t
// among all variables is as large as the one that was observed. That share is the adjusted p-value.
// Unlike a Bonferroni correction, it loses no power when variables are correlated.
//
// The procedure is the step-down max-T of Westfall and Young, "Resampling-Based Multiple Testing"
// (1993). With too few runs to permute, t-tests with the correction of Holm (Scandinavian Journal
// of Statistics 6, 1979) stand in for it.
//
// Pairs of runs are permuted by swapping the runs within them, if that removes noise. Otherwise
// reassigning runs assumes that the sides are equally noisy. Where they are not, the observed t
// allows for that, and if one side is noisier throughout, Holm's test stands in here too.
#pragma once

#include "stats/two_sample.h"

// The fewest pairs that can be swapped in enough ways for a test at the usual alpha, 0.05.
enum { MIN_PERMUTED_PAIRS = 8 };

// Whether the runs can be split into two sides in enough ways for a permutation test at `alpha`.
bool design_can_permute(struct design design, double alpha);

// Fills `p` for `count` variables, whose observations lie one after another and are counts of
// samples.
void adjusted_p_values(struct design design, double alpha, const double *observations, size_t count,
                       double *p);

// The minimum detectable effect, in standard errors: roughly the change in one of `count` variables
// that would be found four times out of five.
double detectable_errors(struct design design, double alpha, size_t count);

// The standard error of the difference between the sides, in counts, with the variance floor that
// the test uses.
double observations_standard_error(struct design design, double alpha, const double *counts);
