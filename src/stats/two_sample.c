#include "stats/two_sample.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stats/distribution.h"

static const double DRIFT_DEVIATIONS = 2;

double design_variance_factor(struct design design)
{
    return 1 / (double)design.base_runs + 1 / (double)(design.runs - design.base_runs);
}

double design_df(struct design design)
{
    return fmax((double)design.runs - 2, 1);
}

static double mean_of(const double *numbers, size_t count)
{
    // Summed as offsets from the first, so that equal numbers have exactly that mean.
    double sum = 0;
    for (size_t i = 1; i < count; i++)
        sum += numbers[i] - numbers[0];
    return numbers[0] + sum / (double)count;
}

static double sum_of_squared_deviations(const double *numbers, size_t count)
{
    double mean = mean_of(numbers, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (numbers[i] - mean) * (numbers[i] - mean);
    return sum;
}

double observations_mean(struct design design, const double *observations)
{
    return mean_of(observations, design.runs);
}

double observations_side_mean(struct design design, const double *observations, enum side side)
{
    return mean_of(side == SIDE_BASE ? observations : observations + design.base_runs,
                   design_side_runs(design, side));
}

double observations_delta(struct design design, const double *observations)
{
    return observations_side_mean(design, observations, SIDE_NEW) -
           observations_side_mean(design, observations, SIDE_BASE);
}

double observations_variance(struct design design, const double *observations)
{
    return sum_of_squared_deviations(observations, design.runs) / (double)(design.runs - 1);
}

double observations_pooled_variance(struct design design, const double *observations)
{
    return (sum_of_squared_deviations(observations, design.base_runs) +
            sum_of_squared_deviations(observations + design.base_runs,
                                      design.runs - design.base_runs)) /
           design_df(design);
}

static double standard_error(struct design design, const double *observations,
                             double variance_floor)
{
    return sqrt(design_variance_factor(design) *
                fmax(observations_pooled_variance(design, observations), variance_floor));
}

double observations_t(struct design design, const double *observations, double variance_floor)
{
    double delta = observations_delta(design, observations);
    return delta == 0 ? 0 : delta / standard_error(design, observations, variance_floor);
}

struct estimate estimate_untested(double before, double after)
{
    return (struct estimate){before, after, after - before, .low = NAN, .high = NAN, .p = NAN};
}

void estimate_scale(struct estimate *estimate, double factor)
{
    estimate->before *= factor;
    estimate->after *= factor;
    estimate->delta *= factor;
    estimate->low *= factor;
    estimate->high *= factor;
}

static struct estimate series_means(struct design design, const double *observations)
{
    return estimate_untested(observations_side_mean(design, observations, SIDE_BASE),
                             observations_side_mean(design, observations, SIDE_NEW));
}

struct estimate observations_estimate(struct design design, const double *observations,
                                      double variance_floor)
{
    struct estimate estimate = series_means(design, observations);
    double df = design_df(design);
    double margin =
        student_critical(0.05, df) * standard_error(design, observations, variance_floor);
    estimate.low = estimate.delta - margin;
    estimate.high = estimate.delta + margin;
    estimate.p = student_tails(observations_t(design, observations, variance_floor), df);
    return estimate;
}

struct estimate observations_estimate_ratio(struct design design, const double *observations,
                                            double variance_floor)
{
    AUTO_FREE double *logs = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++) {
        if (observations[run] <= 0)
            return series_means(design, observations);
        logs[run] = log(observations[run]);
    }
    struct estimate of_logs = observations_estimate(design, logs, variance_floor);
    struct estimate estimate = series_means(design, observations);
    double factor = exp(of_logs.high - of_logs.delta);
    estimate.low = estimate.after / factor - estimate.before;
    estimate.high = estimate.after * factor - estimate.before;
    estimate.p = of_logs.p;
    return estimate;
}

bool observations_is_beyond_drift(struct design design, const double *observations,
                                  double min_change)
{
    return fabs(observations_delta(design, observations)) >=
           DRIFT_DEVIATIONS * sqrt(observations_pooled_variance(design, observations)) + min_change;
}

double count_stabilize(double count)
{
    return 2 * sqrt(count + 0.375); // Anscombe's transform
}

double observations_count_t(struct design design, const double *counts)
{
    AUTO_FREE double *stable = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++)
        stable[run] = count_stabilize(counts[run]);
    return observations_t(design, stable, 1);
}

double observations_growth(struct design design, const double *counts)
{
    return log((observations_side_mean(design, counts, SIDE_NEW) + 0.5) /
               (observations_side_mean(design, counts, SIDE_BASE) + 0.5));
}

static int by_rising_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

void numbers_sort(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, by_rising_value);
}
