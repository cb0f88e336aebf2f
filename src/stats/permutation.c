#include "stats/permutation.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stats/distribution.h"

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

enum { LANES = 8 }; // variables that are summed side by side

struct ranked {
    double size; // |t|
    size_t variable;
};

static double design_splits(struct design design)
{
    size_t chosen = MIN(design.base_runs, design.runs - design.base_runs);
    double ways = 1;
    for (size_t i = 1; i <= chosen && ways < 1e15; i++)
        ways = ways * (double)(design.runs - chosen + i) / (double)i;
    return ways;
}

bool design_can_permute(struct design design, double alpha)
{
    return design_splits(design) >= round(MIN_PERMUTATIONS / alpha);
}

static double variance_floor(struct design design, double alpha, const double *counts)
{
    if (design_can_permute(design, alpha))
        return 1;
    return 1 + ASSUMED_SPREAD * ASSUMED_SPREAD * observations_mean(design, counts);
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

static uint64_t splitmix64(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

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

static void permutations_advance(struct permutations *permutations)
{
    struct design design = permutations->design;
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
    double (*centred)[LANES]; // by run: the stabilized counts, less their mean
    double squares[LANES];    // their sums of squares, which no permutation changes
    double observed[LANES];   // t squared
    size_t reached[LANES];    // permutations in which this or a later variable was as extreme
};

static void block_fill_lane(struct block *block, size_t lane, struct design design,
                            const double *counts, double size)
{
    double mean = 0;
    for (size_t run = 0; run < design.runs; run++)
        mean += (block->centred[run][lane] = count_stabilize(counts[run])) / (double)design.runs;
    for (size_t run = 0; run < design.runs; run++) {
        double deviation = block->centred[run][lane] -= mean;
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
    double factor = design_variance_factor(design), per_df = 1 / design_df(design);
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
static void permute(struct design design, double alpha, const double *observations,
                    const struct ranked *ranking, size_t count, double *p)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    size_t block_count = (count + LANES - 1) / LANES;
    struct block *blocks = ARENA_NEW(&arena, struct block, block_count);
    for (size_t i = 0; i < count; i++) {
        struct block *block = &blocks[i / LANES];
        if (i % LANES == 0)
            block->centred = (double(*)[LANES])ARENA_NEW(&arena, double, design.runs *LANES);
        block_fill_lane(block, i % LANES, design, observations + ranking[i].variable * design.runs,
                        ranking[i].size);
    }

    struct permutations permutations = permutations_start(design, alpha, &arena);
    for (size_t done = 0; done < permutations.count; done++) {
        if (done)
            permutations_advance(&permutations);
        double largest = 0;
        for (size_t block = block_count; block--;)
            largest = block_count_extremes(&blocks[block], &permutations, largest);
    }
    for (size_t i = 0; i < count; i++) {
        size_t reached = blocks[i / LANES].reached[i % LANES];
        p[i] = (double)reached / (double)permutations.count;
    }
}

void adjusted_p_values(struct design design, double alpha, const double *observations, size_t count,
                       double *p)
{
    AUTO_FREE struct ranked *ranking = NEW(struct ranked, count);
    AUTO_FREE double *stable = NEW(double, design.runs);
    for (size_t i = 0; i < count; i++) {
        const double *counts = observations + i * design.runs;
        for (size_t run = 0; run < design.runs; run++)
            stable[run] = count_stabilize(counts[run]);
        double t = observations_t(design, stable, variance_floor(design, alpha, counts));
        ranking[i] = (struct ranked){fabs(t), i};
    }
    qsort(ranking, count, sizeof *ranking, by_falling_size);

    AUTO_FREE double *ranked_p = NEW(double, count);
    if (design_can_permute(design, alpha))
        permute(design, alpha, observations, ranking, count, ranked_p);
    else
        for (size_t i = 0; i < count; i++)
            ranked_p[i] = (double)(count - i) * student_tails(ranking[i].size, credited_df(design));

    double highest = 0;
    for (size_t i = 0; i < count; i++)
        p[ranking[i].variable] = highest = fmin(fmax(highest, ranked_p[i]), 1);
}

double detectable_errors(struct design design, double alpha, size_t count)
{
    const double four_times_in_five = 0.84; // that quantile of the normal distribution
    return student_critical(alpha / 2 / (double)count, credited_df(design)) + four_times_in_five;
}

double observations_standard_error(struct design design, double alpha, const double *counts)
{
    double least = observations_mean(design, counts) * variance_floor(design, alpha, counts);
    return sqrt(design_variance_factor(design) *
                fmax(observations_pooled_variance(design, counts), least));
}
