#include "stats/two_sample.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stats/distribution.h"
#include "stats/numbers.h"

// A Cholesky pivot is the share of a variable's variance that earlier variables leave unexplained.
// Dividing by a smaller one than this would cost more than ten of a double's sixteen digits.
static const double MIN_PIVOT = 1e-10;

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

double numbers_squared_deviations(const double *numbers, size_t count)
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

struct extent observations_extent(struct design design, const double *observations, enum side side)
{
    size_t count = design_side_runs(design, side);
    AUTO_FREE double *sorted = NEW(double, count);
    memcpy(sorted, observations + (side == SIDE_BASE ? 0 : design.base_runs),
           count * sizeof *sorted);
    numbers_sort(sorted, count);
    return (struct extent){sorted[0], (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                           sorted[count - 1]};
}

double observations_variance(struct design design, const double *observations)
{
    return numbers_squared_deviations(observations, design.runs) / (double)(design.runs - 1);
}

double observations_pooled_variance(struct design design, const double *observations)
{
    return (numbers_squared_deviations(observations, design.base_runs) +
            numbers_squared_deviations(observations + design.base_runs,
                                       design.runs - design.base_runs)) /
           design_df(design);
}

double observations_side_variance(struct design design, const double *observations, enum side side)
{
    size_t runs = design_side_runs(design, side);
    const double *own = side == SIDE_BASE ? observations : observations + design.base_runs;
    return runs > 1 ? numbers_squared_deviations(own, runs) / (double)(runs - 1) : 0;
}

struct uncertainty welch_uncertainty(const double variances[SIDE_COUNT],
                                     const double counts[SIDE_COUNT])
{
    enum side larger = counts[SIDE_NEW] > counts[SIDE_BASE] ? SIDE_NEW : SIDE_BASE;
    double fewest = fmin(counts[SIDE_BASE], counts[SIDE_NEW]);
    if (fewest < 2)
        return (struct uncertainty){variances[larger] * (1 + 1 / counts[larger]),
                                    fmax(counts[larger] - 1, 1)};
    double variance = 0, squares_per_df = 0;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        double of_mean = variances[side] / counts[side];
        variance += of_mean;
        squares_per_df += of_mean * of_mean / (counts[side] - 1);
    }
    // Satterthwaite's formula is too generous just when a small side looks quiet by chance. So the
    // more unequal the sides, the nearer it is held to the smaller one's own degrees of freedom,
    // which are always safe (Mickey and Brown, Annals of Mathematical Statistics 37, 1966).
    double max_df = (fewest - 1) * (1 + fewest / counts[larger]);
    return (struct uncertainty){variance, fmin(variance * variance / squares_per_df, max_df)};
}

static struct uncertainty paired_uncertainty(struct design design, const double *observations,
                                             double variance_floor)
{
    AUTO_FREE double *gaps = NEW(double, design.pairs);
    for (size_t pair = 0; pair < design.pairs; pair++)
        gaps[pair] = observations[design.base_runs + pair] - observations[pair];
    double df = fmax((double)design.pairs - 1, 1);
    double variance = fmax(numbers_squared_deviations(gaps, design.pairs) / df, 2 * variance_floor);
    return (struct uncertainty){variance / (double)design.pairs, df};
}

struct uncertainty observations_uncertainty(struct design design, const double *observations,
                                            double variance_floor)
{
    if (design_is_all_pairs(design))
        return paired_uncertainty(design, observations, variance_floor);
    double variances[SIDE_COUNT], floored[SIDE_COUNT], counts[SIDE_COUNT];
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        variances[side] = observations_side_variance(design, observations, side);
        floored[side] = fmax(variances[side], variance_floor);
        counts[side] = (double)design_side_runs(design, side);
    }
    // The pooled variance keeps a small side that looks quiet by chance from being believed.
    double pooled = fmax(observations_pooled_variance(design, observations), variance_floor);
    return (struct uncertainty){fmax(welch_uncertainty(variances, counts).variance,
                                     design_variance_factor(design) * pooled),
                                welch_uncertainty(floored, counts).df};
}

double observations_t(struct design design, const double *observations, double variance_floor)
{
    double delta = observations_delta(design, observations);
    if (delta == 0)
        return 0;
    return delta / sqrt(observations_uncertainty(design, observations, variance_floor).variance);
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

struct estimate estimate_of_means(struct design design, const double *observations)
{
    return estimate_untested(observations_side_mean(design, observations, SIDE_BASE),
                             observations_side_mean(design, observations, SIDE_NEW));
}

struct estimate observations_estimate(struct design design, const double *observations,
                                      double variance_floor)
{
    struct estimate estimate = estimate_of_means(design, observations);
    struct uncertainty uncertainty = observations_uncertainty(design, observations, variance_floor);
    double df = uncertainty.df;
    double margin = student_critical(1 - CONFIDENCE, df) * sqrt(uncertainty.variance);
    estimate.low = estimate.delta - margin;
    estimate.high = estimate.delta + margin;
    estimate.p = student_tails(observations_t(design, observations, variance_floor), df);
    return estimate;
}

// The variance that comes from a speed on the move, which makes neighbouring runs more alike than
// others (von Neumann, Annals of Mathematical Statistics 12, 1941). It is understated by one
// standard error, so that independent runs seldom show any.
static double wandering_variance(struct design design, const double *observations)
{
    double steps = 0, df = design_df(design);
    for (size_t run = 1; run < design.runs; run++)
        if (run != design.base_runs)
            steps += pow(observations[run] - observations[run - 1], 2);
    double error = 1 / sqrt(df + 8); // near his, for two equal sides
    return fmax((1 - error) * observations_pooled_variance(design, observations) - steps / df / 2,
                0);
}

void estimate_allow_for_looks(struct estimate *estimate, struct design design,
                              struct uncertainty uncertainty)
{
    double share = design_alpha_share(design);
    double margin =
        student_critical(share * (1 - CONFIDENCE), uncertainty.df) * sqrt(uncertainty.variance);
    estimate->low = estimate->delta - margin;
    estimate->high = estimate->delta + margin;
    estimate->p = estimate->p > share ? 1 : estimate->p / share;
}

bool observations_is_beyond_drift(struct design design, const double *observations,
                                  double min_change)
{
    // A steady trend parts the sides by 3.5 of its standard deviations, and a random walk by up to
    // about 5.
    const double wandering_deviations = 6;
    double reach =
        hypot(DRIFT_DEVIATIONS * sqrt(observations_pooled_variance(design, observations)),
              wandering_deviations * sqrt(wandering_variance(design, observations)));
    return fabs(observations_delta(design, observations)) >= reach + min_change;
}

double count_stabilize(double count)
{
    return 2 * sqrt(count + 0.375);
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

struct estimate welch_test(const double *const values[SIDE_COUNT], const size_t counts[SIDE_COUNT],
                           size_t max_independent)
{
    struct estimate estimate = estimate_untested(mean_of(values[SIDE_BASE], counts[SIDE_BASE]),
                                                 mean_of(values[SIDE_NEW], counts[SIDE_NEW]));
    double variance = 0, squares_per_df = 0;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        double df = (double)counts[side] - 1;
        double of_mean = numbers_squared_deviations(values[side], counts[side]) / df /
                         (double)MIN(counts[side], max_independent);
        variance += of_mean;
        squares_per_df += of_mean * of_mean / df;
    }
    if (variance == 0)
        estimate.p = estimate.delta == 0;
    else // with the degrees of freedom of Welch and Satterthwaite
        estimate.p =
            student_tails(estimate.delta / sqrt(variance), variance * variance / squares_per_df);
    return estimate;
}

// Each row of the correlation matrix's Cholesky factor, and with it one more unknown of the
// triangular system, follows from the rows above it.
bool mahalanobis_squared(struct design design, const double *observations, size_t count,
                         double *distance, size_t *singular)
{
    size_t runs = design.runs;
    AUTO_FREE double *residuals = NEW(double, count *runs); // in standard deviations
    AUTO_FREE double *factor = NEW(double, count *count);
    AUTO_FREE double *solution = NEW(double, count);
    for (size_t i = 0; i < count; i++) {
        const double *values = observations + i * runs;
        double *own = residuals + i * runs, *row = factor + i * count;
        struct estimate means = estimate_of_means(design, values);
        double deviation = sqrt(observations_pooled_variance(design, values));
        for (size_t run = 0; deviation > 0 && run < runs; run++)
            own[run] =
                (values[run] - (run < design.base_runs ? means.before : means.after)) / deviation;
        for (size_t j = 0; j < i; j++) {
            const double *above = factor + j * count;
            double correlation = numbers_dot(own, residuals + j * runs, runs) / design_df(design);
            row[j] = (correlation - numbers_dot(row, above, j)) / above[j];
        }
        double pivot = 1 - numbers_dot(row, row, i);
        if (deviation == 0 || pivot < MIN_PIVOT) {
            *singular = i;
            return false;
        }
        row[i] = sqrt(pivot);
        solution[i] = (means.delta / deviation - numbers_dot(row, solution, i)) / row[i];
    }
    *distance = numbers_dot(solution, solution, count);
    return true;
}
