#include "stats/permutation.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stats/distribution.h"
#include "stats/numbers.h"
#include "stats/random.h"

// A few runs say little about their variance, so Holm's test leans on a prior: a variable varies by
// at least this share between runs, and that belief is worth this many degrees of freedom. Neither
// is derived. The spread is that of the totals in the recordings on which the method was tuned. The
// `verdicts` benchmark checks both, in its column for three runs a side.
static const double ASSUMED_SPREAD = 0.05, ASSUMED_DF = 10;

// Rounding must not make a permutation that ties with the true assignment look weaker.
static const double TIE_TOLERANCE = 1e-9;

// Both are divided by alpha. The first makes the smallest possible p-value a tenth of alpha. With
// the second, a p-value near alpha rests on about 100 permutations, so its standard error is a
// tenth of its size.
static const double MIN_PERMUTATIONS = 10, MAX_PERMUTATIONS = 100;

// Pairing halves the degrees of freedom, which at ten pairs costs about as much power as a fifth
// more variance. So it is used if it leaves less than this share of a typical variable's variance.
static const double PAIRING_GAIN = 0.8;

// One side of a variable is clearly the noisier if an F-test says so at this level. A side is
// noisier throughout if its variance ratios are this many times those of chance. Both are rules of
// thumb, which tests/unit/test_simulation.c checks.
static const double NOISIER_LEVEL = 0.01, NOISIER_EXCESS = 1.5;

enum { LANES = 8 }; // variables that are summed side by side

struct ranked {
    double size; // |t|
    size_t variable;
};

static struct design without_pairs(struct design design)
{
    return (struct design){design.base_runs, design.runs};
}

static double design_splits(struct design design)
{
    if (design.pairs)
        return exp2((double)design.pairs);
    size_t chosen = MIN(design.base_runs, design.runs - design.base_runs);
    double ways = 1;
    for (size_t i = 1; i <= chosen && ways < 1e15; i++)
        ways = ways * (double)(design.runs - chosen + i) / (double)i;
    return ways;
}

static bool has_enough_splits(struct design design, double alpha)
{
    return design_splits(design) >= round(MIN_PERMUTATIONS / alpha);
}

bool design_can_permute(struct design design, double alpha)
{
    return has_enough_splits(without_pairs(design), alpha);
}

static double variance_floor(struct design design, double alpha, double spread,
                             const double *counts)
{
    if (design_can_permute(design, alpha))
        return 1;
    return 1 + spread * spread * observations_mean(design, counts);
}

// The prior must yield where most variables are noisier than it assumes, or else one that looks
// quiet by chance would be believed.
static double typical_spread(struct design design, const double *observations, size_t count)
{
    AUTO_FREE double *squares = NEW(double, count);
    for (size_t i = 0; i < count; i++) {
        const double *own = observations + i * design.runs;
        double mean = fmax(observations_mean(design, own), 1);
        squares[i] = (observations_pooled_variance(design, own) - mean) / (mean * mean);
    }
    numbers_sort(squares, count);
    return sqrt(fmax(squares[(count - 1) / 2], ASSUMED_SPREAD * ASSUMED_SPREAD));
}

static double credited_df(struct design design)
{
    return (double)design.runs - 2 + ASSUMED_DF;
}

static int by_falling_size(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    int order = COMPARE(second->size, first->size);
    return order ? order : COMPARE(first->variable, second->variable);
}

// Ways to assign the runs to the sides, the true one first.
struct permutations {
    struct design design;
    size_t count;
    bool is_exhaustive;
    size_t *base; // the runs that the present permutation calls base
    bool *is_new; // by run, when they are drawn at random
    uint64_t random;
};

static struct permutations permutations_start(struct design design, double alpha,
                                              struct arena *arena)
{
    double splits = design_splits(design), enough = round(MAX_PERMUTATIONS / alpha);
    struct permutations permutations = {
        .design = design,
        .count = (size_t)fmin(splits, enough),
        .is_exhaustive = splits <= enough,
        .base = ARENA_NEW(arena, size_t, design.runs),
        .is_new = ARENA_NEW(arena, bool, design.runs),
    };
    for (size_t run = 0; run < design.runs; run++) {
        permutations.base[run] = run;
        permutations.is_new[run] = run >= design.base_runs;
    }
    return permutations;
}

static void next_combination(size_t *chosen, size_t count, size_t among)
{
    size_t at = count - 1;
    while (at && chosen[at] == among - count + at)
        at--;
    chosen[at]++;
    for (at++; at < count; at++)
        chosen[at] = chosen[at - 1] + 1;
}

// To try every way, it counts in binary, with a swapped pair for a one.
static void swap_within_pairs(struct permutations *permutations)
{
    size_t pairs = permutations->design.pairs;
    for (size_t pair = 0; pair < pairs; pair++) {
        bool swaps = permutations->is_exhaustive ? permutations->base[pair] == pair
                                                 : splitmix64(&permutations->random) & 1;
        permutations->base[pair] = swaps ? pairs + pair : pair;
        if (swaps && permutations->is_exhaustive)
            return;
    }
}

static void permutations_advance(struct permutations *permutations)
{
    struct design design = permutations->design;
    if (design.pairs) {
        swap_within_pairs(permutations);
        return;
    }
    if (permutations->is_exhaustive) {
        next_combination(permutations->base, design.base_runs, design.runs);
        return;
    }
    bool *is_new = permutations->is_new;
    for (size_t i = design.runs - 1; i > 0; i--) {
        size_t other = splitmix64(&permutations->random) % (i + 1);
        bool label = is_new[i];
        is_new[i] = is_new[other];
        is_new[other] = label;
    }
    for (size_t run = 0, found = 0; run < design.runs; run++) {
        permutations->base[found] = run;
        found += !is_new[run];
    }
}

// LANES neighbours in the ranking.
struct block {
    double (*centred)[LANES]; // by run: the stabilized counts, less their mean or their pair's
    double squares[LANES];    // their sums of squares, which no permutation changes
    double observed[LANES];   // t squared
    size_t reached[LANES];    // permutations in which this or a later variable was as extreme
};

static void block_fill_lane(struct block *block, size_t lane, struct design design,
                            const double *stable, double size)
{
    double mean = observations_mean(design, stable);
    for (size_t run = 0; run < design.runs; run++) {
        if (design.pairs)
            mean = (stable[run % design.pairs] + stable[design.pairs + run % design.pairs]) / 2;
        double deviation = block->centred[run][lane] = stable[run] - mean;
        block->squares[lane] += deviation * deviation;
    }
    // A huge t is the quotient of nearly cancelling sums, so the tolerance grows with it.
    block->observed[lane] =
        pow(fmax(size - TIE_TOLERANCE, 0), 2) / (1 + TIE_TOLERANCE * 1e-3 * block->squares[lane]);
}

// Takes and returns the largest t squared among later variables.
static double block_count_extremes(struct block *block, const struct permutations *permutations,
                                   double largest)
{
    struct design design = permutations->design;
    double sums[LANES] = {0};
    for (size_t i = 0; i < design.base_runs; i++) {
        const double *row = block->centred[permutations->base[i]];
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += row[lane];
    }
    double factor = design_variance_factor(design),
           per_df = 1 / (design.pairs ? (double)design.pairs - 1 : design_df(design));
    for (size_t lane = LANES; lane--;) {
        double between = factor * sums[lane] * sums[lane];
        double variance = (block->squares[lane] - between) * per_df;
        double t_squared = between / MAX(variance, 1);
        largest = MAX(largest, t_squared);
        block->reached[lane] += largest >= block->observed[lane];
    }
    return largest;
}

// Fills `p` in the order of the ranking.
static void permute(struct design design, double alpha, const double *stable,
                    const struct ranked *ranking, size_t count, double *p)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    size_t block_count = (count + LANES - 1) / LANES;
    struct block *blocks = ARENA_NEW(&arena, struct block, block_count);
    for (size_t i = 0; i < count; i++) {
        struct block *block = &blocks[i / LANES];
        if (i % LANES == 0)
            block->centred = (double(*)[LANES])ARENA_NEW(&arena, double, design.runs *LANES);
        block_fill_lane(block, i % LANES, design, stable + ranking[i].variable * design.runs,
                        ranking[i].size);
    }

    struct permutations permutations = permutations_start(design, alpha, &arena);
    // Once even the strongest variable has been matched this often, none can be significant, and
    // more draws would only refine that (Besag and Clifford, Biometrika 78, 1991).
    double hopeless = permutations.is_exhaustive ? INFINITY : alpha * (double)permutations.count;
    size_t done = 0;
    for (; done < permutations.count && (double)blocks[0].reached[0] <= hopeless; done++) {
        if (done)
            permutations_advance(&permutations);
        double largest = 0;
        for (size_t block = block_count; block--;)
            largest = block_count_extremes(&blocks[block], &permutations, largest);
    }
    for (size_t i = 0; i < count; i++) {
        size_t reached = blocks[i / LANES].reached[i % LANES];
        p[i] = (double)reached / (double)done;
    }
}

static bool pairing_gains(struct design design, double alpha, const double *stable, size_t count)
{
    if (!design_is_all_pairs(design) || !has_enough_splits(design, alpha))
        return false;
    double log_sum = 0;
    for (const double *own = stable; own < stable + count * design.runs; own += design.runs)
        log_sum += log(observations_uncertainty(design, own, 1).variance /
                       observations_uncertainty(without_pairs(design), own, 1).variance);
    return log_sum < (double)count * log(PAIRING_GAIN);
}

// Unequal noise.

static double side_df(struct design design, enum side side)
{
    return (double)design_side_runs(design, side) - 1;
}

static enum side other_side(enum side side)
{
    return side == SIDE_BASE ? SIDE_NEW : SIDE_BASE;
}

static bool has_variance_by_side(struct design design)
{
    return !design.pairs && side_df(design, SIDE_BASE) > 0 && side_df(design, SIDE_NEW) > 0;
}

static double side_variance(struct design design, const double *stable, enum side side)
{
    return fmax(observations_side_variance(design, stable, side), 1);
}

static double variance_ratio(struct design design, const double *stable, enum side side)
{
    return side_variance(design, stable, side) / side_variance(design, stable, other_side(side));
}

// The variance ratio that equally noisy sides exceed with this chance.
static double chance_ratio(struct design design, enum side side, double chance)
{
    return f_critical(chance, side_df(design, side), side_df(design, other_side(side)));
}

// Among many variables with a noisy side, some look quiet by chance, and they would have the
// largest t. All variables together tell better how much noisier that side is: by the upper
// quartile of their variance ratios, against what chance would make it. Returns whether the side is
// noisier throughout.
static bool allow_for_noisier_side(struct design design, enum side side, const double *stable,
                                   struct ranked *ranking, size_t count)
{
    AUTO_FREE double *ratios = NEW(double, count);
    for (size_t i = 0; i < count; i++)
        ratios[i] = variance_ratio(design, stable + i * design.runs, side);
    numbers_sort(ratios, count);
    double excess = ratios[3 * (count - 1) / 4] / chance_ratio(design, side, 0.25);
    double factor = excess / (double)design_side_runs(design, side) +
                    1 / (double)design_side_runs(design, other_side(side));
    // A smaller side has little weight in the pooled variance, so any excess there matters.
    if (excess <= (side_df(design, side) < side_df(design, other_side(side)) ? 1 : NOISIER_EXCESS))
        return false;
    for (size_t i = 0; i < count; i++) {
        const double *own = stable + i * design.runs;
        double error = sqrt(factor * side_variance(design, own, other_side(side)));
        ranking[i].size = fmin(ranking[i].size, fabs(observations_delta(design, own)) / error);
    }
    return excess > NOISIER_EXCESS;
}

// A variable whose noise is mostly on one side has only that side's degrees of freedom. So those
// must also pass Welch's test, with Bonferroni's correction for their number.
static void check_noisy_variables(struct design design, enum side side, const double *stable,
                                  size_t count, double *p)
{
    double limit = chance_ratio(design, side, NOISIER_LEVEL), noisy = 0;
    for (size_t i = 0; i < count; i++)
        noisy += variance_ratio(design, stable + i * design.runs, side) > limit;
    for (size_t i = 0; i < count; i++) {
        const double *own = stable + i * design.runs;
        if (variance_ratio(design, own, side) <= limit)
            continue;
        double df = observations_uncertainty(design, own, 1).df;
        p[i] = fmax(p[i], fmin(noisy * student_tails(observations_t(design, own, 1), df), 1));
    }
}

void adjusted_p_values(struct design design, double alpha, const double *observations, size_t count,
                       double *p)
{
    if (!count)
        return;
    AUTO_FREE double *stable = NEW(double, count *design.runs);
    for (size_t i = 0; i < count * design.runs; i++)
        stable[i] = count_stabilize(observations[i]);
    if (!pairing_gains(design, alpha, stable, count))
        design = without_pairs(design);

    AUTO_FREE struct ranked *ranking = NEW(struct ranked, count);
    double spread = typical_spread(design, observations, count);
    for (size_t i = 0; i < count; i++) {
        double least = variance_floor(design, alpha, spread, observations + i * design.runs);
        ranking[i] =
            (struct ranked){fabs(observations_t(design, stable + i * design.runs, least)), i};
    }
    bool is_unequal = false;
    for (enum side side = SIDE_BASE; has_variance_by_side(design) && side < SIDE_COUNT; side++)
        is_unequal |= allow_for_noisier_side(design, side, stable, ranking, count);
    qsort(ranking, count, sizeof *ranking, by_falling_size);

    AUTO_FREE double *ranked_p = NEW(double, count);
    if (design_can_permute(design, alpha) && !is_unequal)
        permute(design, alpha, stable, ranking, count, ranked_p);
    else
        for (size_t i = 0; i < count; i++)
            ranked_p[i] = (double)(count - i) * student_tails(ranking[i].size, credited_df(design));

    double highest = 0;
    for (size_t i = 0; i < count; i++)
        p[ranking[i].variable] = highest = fmin(fmax(highest, ranked_p[i]), 1);
    for (enum side side = SIDE_BASE; has_variance_by_side(design) && side < SIDE_COUNT; side++)
        check_noisy_variables(design, side, stable, count, p);
}

double detectable_errors(struct design design, double alpha, size_t count)
{
    const double four_times_in_five = 0.84; // that quantile of the normal distribution
    return student_critical(alpha / 2 / (double)count, credited_df(design)) + four_times_in_five;
}

double observations_standard_error(struct design design, double alpha, const double *counts)
{
    double least =
        observations_mean(design, counts) * variance_floor(design, alpha, ASSUMED_SPREAD, counts);
    return sqrt(observations_uncertainty(design, counts, least).variance);
}
