// Tests of whether two groups of numbers have the same mean.
//
// The groups are the two sides of a comparison, base and new. Most functions here take
// *observations*: an array with one number for each run, the base runs first. A `struct design`
// says how long the array is and where the sides meet. Nothing in stats/ knows what the numbers
// measure.
//
// The t-tests here compare the runs pair by pair if all are paired, and else allow each side a
// variance of its own, as Welch's does. Hotelling's T-squared test extends Student's, which pools
// the variance, to several correlated variables. To test many variables one by one, see
// permutation.h, and to test a total that may have outliers, see ratio.h.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

// How many runs there are. Each side has at least one.
struct design {
    size_t base_runs, runs;
    size_t pairs; // so many runs at the start of each side were made together, in the same order
    double alpha_share; // that a test may use, if the runs were looked at before; else 0
};

#define CONFIDENCE 0.95 // of intervals

// A difference between the sides' means. The caller decides on the two flags.
struct estimate {
    double before, after, delta;
    double low, high; // bounds of `delta`
    double p;         // this and the bounds are NaN where nothing was tested
    bool is_significant;
    bool is_beyond_drift;
    // Only ratio.h looks for outliers. It counts those that it left out, and the high ones that
    // were too many for that.
    size_t outliers[SIDE_COUNT], high_runs[SIDE_COUNT];
};

// How well a difference of means is known.
struct uncertainty {
    double variance, df;
};

static inline enum side design_side(struct design design, size_t run)
{
    return run < design.base_runs ? SIDE_BASE : SIDE_NEW;
}

static inline size_t design_side_runs(struct design design, enum side side)
{
    return side == SIDE_BASE ? design.base_runs : design.runs - design.base_runs;
}

static inline bool design_is_all_pairs(struct design design)
{
    return 2 * design.pairs == design.runs;
}

// See looks.h.
static inline double design_alpha_share(struct design design)
{
    return design.alpha_share > 0 ? design.alpha_share : 1;
}

// The variance of a difference of means, as a multiple of one run's.
double design_variance_factor(struct design design);

// The degrees of freedom of a pooled variance, but at least 1.
double design_df(struct design design);

double observations_mean(struct design design, const double *observations);
double observations_side_mean(struct design design, const double *observations, enum side side);
double observations_delta(struct design design, const double *observations);

// Of all of a side's runs, outliers too.
struct extent {
    double least, median, most;
};

struct extent observations_extent(struct design design, const double *observations, enum side side);

// The variance of all runs taken as one group, and the variance within the sides.
double observations_variance(struct design design, const double *observations);
double observations_pooled_variance(struct design design, const double *observations);

// Of one run about its side's mean; 0 for a single run.
double observations_side_variance(struct design design, const double *observations, enum side side);

// Takes the variance of one run, and the number of runs, by side. A side with a single run is taken
// to be as noisy as the other.
struct uncertainty welch_uncertainty(const double variances[SIDE_COUNT],
                                     const double counts[SIDE_COUNT]);

// Of observations_delta. One run's variance is never taken to be below `variance_floor`.
struct uncertainty observations_uncertainty(struct design design, const double *observations,
                                            double variance_floor);

// The difference, in standard errors.
double observations_t(struct design design, const double *observations, double variance_floor);

// The means and their difference, untested.
struct estimate estimate_untested(double before, double after);
struct estimate estimate_of_means(struct design design, const double *observations);

// True too if nothing was tested.
static inline bool estimate_allows_zero(const struct estimate *estimate)
{
    return !(estimate->low > 0 || estimate->high < 0);
}

// Multiplies all amounts by `factor`, as for a change of unit.
void estimate_scale(struct estimate *estimate, double factor);

// The means and their difference, with a 95% interval and the p-value of observations_t.
struct estimate observations_estimate(struct design design, const double *observations,
                                      double variance_floor);

// Widens such an estimate's interval, and raises its p-value, for the design's share of alpha.
void estimate_allow_for_looks(struct estimate *estimate, struct design design,
                              struct uncertainty uncertainty);

// About 95% of normally distributed runs lie within two standard deviations of their mean, so a
// machine that wanders within its usual range rarely moves a side further. This is a rule of thumb:
// the `verdicts` benchmark checks it in its row with one side recorded first.
#define DRIFT_DEVIATIONS 2.0

// Whether the change is too large to be the machine's drift. Drift doesn't average out, so the
// change is weighed against the spread of single runs. It must be larger still if the runs of a
// side, taken in order, show the machine's speed on the move.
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

// The sum of the squares of their distances from their mean.
double numbers_squared_deviations(const double *numbers, size_t count);
