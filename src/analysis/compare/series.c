#include "analysis/compare/series.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/compare/distribution.h"
#include "base/memory.h"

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

double series_mean(struct design design, const double *series)
{
    return mean_of(series, design.runs);
}

double series_side_mean(struct design design, const double *series, enum side side)
{
    return mean_of(side == SIDE_BASE ? series : series + design.base_runs,
                   design_side_runs(design, side));
}

double series_delta(struct design design, const double *series)
{
    return series_side_mean(design, series, SIDE_NEW) - series_side_mean(design, series, SIDE_BASE);
}

double series_variance(struct design design, const double *series)
{
    return sum_of_squared_deviations(series, design.runs) / (double)(design.runs - 1);
}

double series_pooled_variance(struct design design, const double *series)
{
    return (sum_of_squared_deviations(series, design.base_runs) +
            sum_of_squared_deviations(series + design.base_runs, design.runs - design.base_runs)) /
           design_df(design);
}

static double standard_error(struct design design, const double *series, double variance_floor)
{
    return sqrt(design_variance_factor(design) *
                fmax(series_pooled_variance(design, series), variance_floor));
}

double series_t(struct design design, const double *series, double variance_floor)
{
    double delta = series_delta(design, series);
    return delta == 0 ? 0 : delta / standard_error(design, series, variance_floor);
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

static struct estimate series_means(struct design design, const double *series)
{
    return estimate_untested(series_side_mean(design, series, SIDE_BASE),
                             series_side_mean(design, series, SIDE_NEW));
}

struct estimate series_estimate(struct design design, const double *series, double variance_floor)
{
    struct estimate estimate = series_means(design, series);
    double df = design_df(design);
    double margin = student_critical(0.05, df) * standard_error(design, series, variance_floor);
    estimate.low = estimate.delta - margin;
    estimate.high = estimate.delta + margin;
    estimate.p = student_tails(series_t(design, series, variance_floor), df);
    return estimate;
}

struct estimate series_estimate_ratio(struct design design, const double *series,
                                      double variance_floor)
{
    AUTO_FREE double *logs = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++) {
        if (series[run] <= 0)
            return series_means(design, series);
        logs[run] = log(series[run]);
    }
    struct estimate of_logs = series_estimate(design, logs, variance_floor);
    struct estimate estimate = series_means(design, series);
    double factor = exp(of_logs.high - of_logs.delta);
    estimate.low = estimate.after / factor - estimate.before;
    estimate.high = estimate.after * factor - estimate.before;
    estimate.p = of_logs.p;
    return estimate;
}

bool series_is_beyond_drift(struct design design, const double *series, double least_change)
{
    return fabs(series_delta(design, series)) >=
           DRIFT_DEVIATIONS * sqrt(series_pooled_variance(design, series)) + least_change;
}

double count_stabilize(double count)
{
    return 2 * sqrt(count + 0.375); // Anscombe's transform
}

double series_count_t(struct design design, const double *counts)
{
    AUTO_FREE double *stable = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++)
        stable[run] = count_stabilize(counts[run]);
    return series_t(design, stable, 1);
}

double series_growth(struct design design, const double *counts)
{
    return log((series_side_mean(design, counts, SIDE_NEW) + 0.5) /
               (series_side_mean(design, counts, SIDE_BASE) + 0.5));
}

static int by_rising_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

void numbers_sort(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, by_rising_value);
}
