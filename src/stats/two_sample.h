// Tests of whether two groups of numbers have the same mean.
//
// The groups are the two sides of a comparison, base and new. Most functions here take
// *observations*: an array with one number for each run, the base runs first. A `struct design`
// says how long the array is and where the sides meet. Nothing in stats/ knows what the numbers
// measure.
//
// There are three tests. Student's t-test pools the variance of the two sides, and so assumes that
// they are equally noisy. Welch's t-test does not assume that. Hotelling's T-squared test extends
// Student's to several correlated variables. To test many variables one by one, see permutation.h.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

// How many runs there are. Each side has at least one.
struct design {
    size_t base_runs, runs;
};

// A difference between the sides' means. The caller decides on the two flags.
struct estimate {
    double before, after, delta;
    double low, high; // bounds of `delta`
    double p;         // this and the bounds are NaN where nothing was tested
    bool is_significant;
    bool is_beyond_drift;
};

static inline enum side design_side(struct design design, size_t run)
{
    return run < design.base_runs ? SIDE_BASE : SIDE_NEW;
}

static inline size_t design_side_runs(struct design design, enum side side)
{
    return side == SIDE_BASE ? design.base_runs : design.runs - design.base_runs;
}

// The variance of a difference of means, as a multiple of one run's.
double design_variance_factor(struct design design);

// The degrees of freedom of a pooled variance, but at least 1.
double design_df(struct design design);

double observations_mean(struct design design, const double *observations);
double observations_side_mean(struct design design, const double *observations, enum side side);
double observations_delta(struct design design, const double *observations);

// The variance of all runs taken as one group, and the variance within the sides.
double observations_variance(struct design design, const double *observations);
double observations_pooled_variance(struct design design, const double *observations);

// Student's t, with the pooled variance raised to `variance_floor`.
double observations_t(struct design design, const double *observations, double variance_floor);

// The means and their difference, untested.
struct estimate estimate_untested(double before, double after);

// Multiplies all amounts by `factor`, as for a change of unit.
void estimate_scale(struct estimate *estimate, double factor);

// The means and their difference, with a 95% interval and the p-value of observations_t.
struct estimate observations_estimate(struct design design, const double *observations,
                                      double variance_floor);

// The same for positive numbers whose noise is a share of their size, such as times. The floor is
// for their logarithms.
struct estimate observations_estimate_ratio(struct design design, const double *observations,
                                            double variance_floor);

// Whether the change is too large to be the machine's drift. Drift doesn't average out, so the
// change is weighed against the spread of single runs.
bool observations_is_beyond_drift(struct design design, const double *observations,
                                  double min_change);

// Anscombe's transform (Biometrika 35, 1948). A count of samples is roughly Poisson, so its
// variance equals its mean. The transformed count has a variance of about 1, whatever its size.
double count_stabilize(double count);

// The t of stabilized counts, whose variance is never taken to be below sampling error.
double observations_count_t(struct design design, const double *counts);

// The logarithm of the ratio between the sides' mean counts, finite even if one is zero.
double observations_growth(struct design design, const double *counts);

// Welch's t-test (Biometrika 34, 1947), for sides of two or more values. It gives the means and the
// p-value, but no interval. Correlated values hold less information than their number suggests, so
// a side counts as at most `max_independent` observations in the variance of its mean.
struct estimate welch_test(const double *const values[SIDE_COUNT], const size_t counts[SIDE_COUNT],
                           size_t max_independent);

// Computes d' S^-1 d for `count` variables whose observations lie one after another, where d holds
// their differences and S is their pooled covariance. Hotelling's T squared is this distance over
// design_variance_factor. If S is singular, returns false and gives the first variable that is
// constant within the sides or follows from earlier ones.
bool mahalanobis_squared(struct design design, const double *observations, size_t count,
                         double *distance, size_t *singular);

// Sorts in ascending order.
void numbers_sort(double *numbers, size_t count);
