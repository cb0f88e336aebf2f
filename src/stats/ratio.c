#include "stats/ratio.h"

#include <math.h>

#include "base/memory.h"
#include "stats/distribution.h"
#include "stats/numbers.h"

// The median absolute deviation of a normal distribution is this share of its standard deviation.
static const double MAD_PER_DEVIATION = 0.6745;

// An outlier is this many robust standard deviations out. The usual 3.5 (Iglewicz and Hoaglin, "How
// to Detect and Handle Outliers", 1993) takes too many ordinary runs, and leaving those out raises
// false alarms. A few runs often lie close together by chance, so the fence is moved out further,
// by a share of FEW_RUNS / n^2. Both were tuned on the simulations.
static const double FENCE = 5, FEW_RUNS = 60;

// The same for the gaps within pairs. A test of pairs takes all of its variance from those, so one
// that is wrongly left out does more harm, above all at the small levels of tests that share alpha.
static const double FEW_PAIRS = 150;
enum { MIN_RUNS_FOR_OUTLIERS = 5 };

// However steady the others are, a run within 2.5% of them is no outlier. A rule of thumb.
static const double MIN_DEVIATION = 0.005;

// Outliers are no accidents if they are more than this share of a side, or if so many would fall on
// one side with less than this chance, as six against none would. Only runs that are WIDENING times
// as far out as those are then outliers. All three are rules of thumb.
static const double MAX_OUTLIER_SHARE = 0.25, LOPSIDED_CHANCE = 0.02, WIDENING = 3;

static size_t first_run(struct design design, enum side side)
{
    return side == SIDE_BASE ? 0 : design.base_runs;
}

static size_t runs_in_use(struct design design, enum side side)
{
    return design.pairs ? design.pairs : design_side_runs(design, side);
}

// Outliers.

static double median_of(const double *numbers, size_t count)
{
    AUTO_FREE double *sorted = NEW(double, count);
    memcpy(sorted, numbers, count * sizeof *sorted);
    return numbers_median(sorted, count);
}

// Subtracts the median from the numbers, and returns how far from it the fence is.
static double centre(double *numbers, size_t count, double few, double resolution)
{
    double median = median_of(numbers, count);
    AUTO_FREE double *sizes = NEW(double, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = fabs(numbers[i] -= median);
    if (count < MIN_RUNS_FOR_OUTLIERS)
        return INFINITY;
    double deviation = median_of(sizes, count) / MAD_PER_DEVIATION;
    return FENCE * (1 + few / (double)(count * count)) *
           fmax(deviation, fmax(resolution, MIN_DEVIATION));
}

// Fills `distances` with how far out each run is, in fences: above 1 for a high outlier, and below
// -1 for a low one. An odd pair is blamed on the run that is further from its side's median.
static void measure_distances(struct design design, const double *observations, double resolution,
                              double *distances)
{
    AUTO_FREE double *logs = NEW(double, design.runs);
    AUTO_FREE double *gaps = NEW(double, design.pairs);
    for (size_t run = 0; run < design.runs; run++)
        logs[run] = log(observations[run]);
    for (size_t pair = 0; pair < design.pairs; pair++)
        gaps[pair] = logs[design.base_runs + pair] - logs[pair];
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        size_t first = first_run(design, side), count = runs_in_use(design, side);
        double fence = centre(logs + first, count, FEW_RUNS, resolution);
        for (size_t run = first; run < first + count; run++)
            distances[run] = logs[run] / fence;
    }
    if (!design.pairs)
        return;
    double fence = centre(gaps, design.pairs, FEW_PAIRS, resolution);
    for (size_t pair = 0; pair < design.pairs; pair++) {
        size_t partner = design.base_runs + pair;
        size_t run = fabs(logs[partner]) > fabs(logs[pair]) ? partner : pair;
        double distance = (run == partner ? gaps[pair] : -gaps[pair]) / fence;
        if (fabs(distance) > fabs(distances[run]))
            distances[run] = distance;
    }
}

// The chance of `count` or more successes in `trials`, by its relation to the F distribution
// (Abramowitz and Stegun, 26.5.24 and 26.6.2).
static double binomial_tail(size_t count, size_t trials, double chance)
{
    double successes = (double)count, failures = (double)(trials - count + 1);
    return count
               ? f_tail((1 - chance) * successes / (chance * failures), 2 * failures, 2 * successes)
               : 1;
}

static bool could_be_accidents(struct design design, const size_t counts[SIDE_COUNT])
{
    double all = (double)(runs_in_use(design, SIDE_BASE) + runs_in_use(design, SIDE_NEW));
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        double runs = (double)runs_in_use(design, side);
        if ((double)counts[side] > MAX_OUTLIER_SHARE * runs ||
            binomial_tail(counts[side], counts[SIDE_BASE] + counts[SIDE_NEW], runs / all) <
                LOPSIDED_CHANCE)
            return false;
    }
    return true;
}

// The distance beyond which runs are left out. It is the same for both sides, or else only one
// would be rid of its stalls.
static double choose_limit(struct design design, const double *distances)
{
    AUTO_FREE double *beyond = NEW(double, design.runs);
    for (double limit = 1;;) {
        size_t counts[SIDE_COUNT] = {0}, count = 0;
        for (size_t run = 0; run < design.runs; run++)
            if (fabs(distances[run]) > limit) {
                counts[design_side(design, run)]++;
                beyond[count++] = fabs(distances[run]);
            }
        if (could_be_accidents(design, counts))
            return limit;
        limit = WIDENING * median_of(beyond, count);
    }
}

static void choose_runs(struct design design, const double *observations, double resolution,
                        struct estimate *estimate, bool *is_used)
{
    AUTO_FREE double *distances = NEW(double, design.runs);
    measure_distances(design, observations, resolution, distances);
    double limit = choose_limit(design, distances);
    for (size_t run = 0; run < design.runs; run++) {
        enum side side = design_side(design, run);
        bool is_outlier = fabs(distances[run]) > limit;
        is_used[run] = !is_outlier && run - first_run(design, side) < runs_in_use(design, side);
        estimate->outliers[side] += is_outlier;
        estimate->high_runs[side] += !is_outlier && distances[run] > 1;
    }
    for (size_t pair = 0; pair < design.pairs; pair++)
        is_used[pair] = is_used[design.base_runs + pair] &= is_used[pair];
}

// The estimate.

struct moments {
    double mean, count; // of the numbers that are used
    double variance;    // of that mean
};

static struct moments moments_of(const double *numbers, const bool *is_used, size_t count)
{
    double used = 0, sum = 0, least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        if (is_used[i]) {
            used++;
            least = fmin(least, numbers[i]);
            most = fmax(most, numbers[i]);
        }
    AUTO_FREE double *winsorized = NEW(double, count);
    for (size_t i = 0; i < count; i++) {
        sum += is_used[i] ? numbers[i] - least : 0; // so that equal numbers have exactly that mean
        winsorized[i] = fmin(fmax(numbers[i], least), most);
    }
    double squares = numbers_squared_deviations(winsorized, count);
    return (struct moments){least + sum / used, used, used > 1 ? squares / used / (used - 1) : 0};
}

// The uncertainty of the difference between the sides, after each is divided by its scale.
static struct uncertainty uncertainty_of(struct design design, const double *observations,
                                         const bool *is_used, const struct moments *sides,
                                         const double *scales, double resolution)
{
    double least = resolution * resolution;
    if (!design.pairs) {
        double variances[SIDE_COUNT], counts[SIDE_COUNT];
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
            counts[side] = sides[side].count;
            variances[side] =
                fmax(sides[side].variance * counts[side] / pow(scales[side], 2), least);
        }
        return welch_uncertainty(variances, counts);
    }
    AUTO_FREE double *gaps = NEW(double, design.pairs);
    for (size_t pair = 0; pair < design.pairs; pair++)
        gaps[pair] = observations[design.base_runs + pair] / scales[SIDE_NEW] -
                     observations[pair] / scales[SIDE_BASE];
    struct moments gap = moments_of(gaps, is_used, design.pairs);
    return (struct uncertainty){fmax(gap.variance, 2 * least / gap.count), fmax(gap.count - 1, 1)};
}

// A difference over this is the logarithm of the ratio.
static double logarithmic_mean(double a, double b)
{
    return fabs(b - a) > 1e-9 * a ? (b - a) / log(b / a) : a;
}

static void find_error(struct design design, const double *observations, const bool *is_used,
                       const struct moments *sides, double resolution, struct ratio *ratio)
{
    const struct estimate *estimate = &ratio->estimate;
    double scales[] = {estimate->before, estimate->after};
    struct uncertainty found =
        uncertainty_of(design, observations, is_used, sides, scales, resolution);
    // Outliers that count raise the very mean that their noise is measured against. The result
    // must then be no surer than a t-test of the plain difference.
    if (estimate->high_runs[SIDE_BASE] || estimate->high_runs[SIDE_NEW]) {
        scales[SIDE_BASE] = scales[SIDE_NEW] = logarithmic_mean(estimate->before, estimate->after);
        struct uncertainty plain =
            uncertainty_of(design, observations, is_used, sides, scales, resolution);
        found = plain.variance > found.variance ? plain : found;
    }
    ratio->error = sqrt(found.variance);
    ratio->df = found.df;
}

struct ratio ratio_estimate(struct design design, const double *observations, double resolution,
                            bool *is_used)
{
    struct ratio ratio = {estimate_of_means(design, observations), NAN, NAN};
    struct estimate *estimate = &ratio.estimate;
    bool are_positive = true;
    for (size_t run = 0; run < design.runs; run++) {
        is_used[run] = true;
        are_positive &= observations[run] > 0;
    }
    if (!are_positive)
        return ratio;
    choose_runs(design, observations, resolution, estimate, is_used);

    struct moments sides[SIDE_COUNT];
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        size_t first = first_run(design, side);
        sides[side] = moments_of(observations + first, is_used + first, runs_in_use(design, side));
    }
    estimate->before = sides[SIDE_BASE].mean;
    estimate->after = sides[SIDE_NEW].mean;
    estimate->delta = estimate->after - estimate->before;
    find_error(design, observations, is_used, sides, resolution, &ratio);
    double share = design_alpha_share(design);
    double factor = exp(student_critical(share * (1 - CONFIDENCE), ratio.df) * ratio.error);
    estimate->low = estimate->after / factor - estimate->before;
    estimate->high = estimate->after * factor - estimate->before;
    estimate->p = student_tails(log(estimate->after / estimate->before) / ratio.error, ratio.df);
    estimate->p = estimate->p > share ? 1 : estimate->p / share;
    return ratio;
}
