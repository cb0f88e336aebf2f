// Statistics of a series: an array with one number for each run, the base runs first.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

// How many runs there are. Each side has at least one.
struct design {
    size_t base_runs, runs;
};

// A difference between the sides' means.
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

// Those of a pooled variance; at least 1.
double design_df(struct design design);

double observations_mean(struct design design, const double *observations);
double observations_side_mean(struct design design, const double *observations, enum side side);
double observations_delta(struct design design, const double *observations);
double observations_variance(struct design design,
                             const double *observations); // ignoring the sides
double observations_pooled_variance(struct design design, const double *observations);

// Student's t, with the pooled variance raised to `variance_floor`.
double observations_t(struct design design, const double *observations, double variance_floor);

// The means and their difference, untested.
struct estimate estimate_untested(double before, double after);

// Changes its unit.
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

// Gives a count of samples a sampling error of about 1, whatever its size.
double count_stabilize(double count);

// The t of stabilized counts, whose variance is never taken to be below sampling error.
double observations_count_t(struct design design, const double *counts);

// The logarithm of the ratio between the sides' mean counts, finite even if one is zero.
double observations_growth(struct design design, const double *counts);

void numbers_sort(double *numbers, size_t count);
