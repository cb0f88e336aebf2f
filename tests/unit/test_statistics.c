#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "stats/distribution.h"
#include "stats/permutation.h"
#include "unit.h"

static void assert_close(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance * fabs(expected)))
        fail_msg("%.17g is not %.17g", value, expected);
}

// The expected values are SciPy's.
static void tails_are_accurate_however_small(void **state)
{
    assert_close(f_tail(552.4893666001232, 29, 70), 7.625198026429332e-72, 1e-11);
    assert_close(f_tail(1, 1, 1), 0.5, 1e-13);
    assert_close(f_tail(0.01, 5, 3), 0.9999303137450968, 1e-13);
    assert_close(f_tail(3.5, 2, 10), 0.07042962777237427, 1e-13);
    assert_close(f_tail(1.2, 400, 500), 0.026837041315723516, 1e-11);
    assert_close(f_tail(1e6, 3, 4), 3.333322962986296e-12, 1e-12);
    assert_close(f_tail(1.0001, 1000, 1e6), 0.4931703453090506, 1e-8);
    assert_true(f_tail(0, 3, 4) == 1 && f_tail(INFINITY, 3, 4) == 0);

    assert_close(student_critical(0.05, 1), 12.706204736174705, 1e-12);
    assert_close(student_critical(0.05, 8), 2.3060041352041662, 1e-12);
    assert_close(student_critical(0.0001, 18), 4.965706285291543, 1e-12);
    assert_close(student_critical(1e-10, 998), 6.536962140714679, 1e-11);
}

// The expected values come from integrating Student's density numerically.
static void welch_test_allows_unequal_variances(void **state)
{
    const double *values[] = {(double[]){10, 11, 9, 10.5}, (double[]){14, 20, 9, 17, 25, 12}};
    const size_t counts[] = {4, 6};
    assert_close(welch_test(values, counts, SIZE_MAX).p, 0.05020827586728, 1e-11);
    assert_close(welch_test(values, counts, 2).p, 0.2009034573737, 1e-11);

    const double *constants[] = {(double[]){0.1, 0.1, 0.1}, (double[]){0.2, 0.2, 0.2}};
    assert_true(welch_test(constants, (size_t[]){3, 3}, SIZE_MAX).p == 0);
    constants[SIDE_NEW] = constants[SIDE_BASE];
    assert_true(welch_test(constants, (size_t[]){3, 3}, SIZE_MAX).p == 1);
}

static void mahalanobis_distance_names_a_redundant_variable(void **state)
{
    // The third is the sum of the first two.
    const double variables[] = {1, 2, 4, 5, 7, 6, 3, 1, 2, 2, 5, 1, 4, 3, 6, 7, 12, 7};
    double distance;
    size_t singular;
    assert_true(mahalanobis_squared((struct design){3, 6}, variables, 2, &distance, &singular));
    assert_close(distance, 8.1412803532009, 1e-12);
    assert_false(mahalanobis_squared((struct design){3, 6}, variables, 3, &distance, &singular));
    assert_int_equal(singular, 2);
}

enum { RUNS = 10, VARIABLES = 19, WAYS = 252 };
static const struct design five_a_side = {5, RUNS};

static double size_when_dealt(const double *observations, unsigned base_runs)
{
    double dealt[RUNS];
    size_t next[] = {5, 0};
    for (unsigned run = 0; run < RUNS; run++)
        dealt[next[base_runs >> run & 1]++] = observations[run];
    return fabs(observations_count_t(five_a_side, dealt));
}

// The share of permutations in which a variable no stronger than `size` reaches it.
static double p_by_definition(double observations[VARIABLES][RUNS], double size)
{
    unsigned reached = 0;
    for (unsigned base_runs = 0; base_runs < 1U << RUNS; base_runs++) {
        bool reaches = false;
        for (size_t i = 0; i < VARIABLES && __builtin_popcount(base_runs) == 5; i++)
            reaches |= size_when_dealt(observations[i], 0x1f) <= size &&
                       size_when_dealt(observations[i], base_runs) >= size - 1e-9;
        reached += reaches;
    }
    return (double)reached / WAYS;
}

static void adjusted_p_values_follow_their_definition(void **state)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        double observations[VARIABLES][RUNS], p[VARIABLES], own[VARIABLES], sizes[VARIABLES];
        for (size_t i = 0; i < VARIABLES; i++)
            for (size_t run = 0; run < RUNS; run++)
                observations[i][run] = (double)(100 + hash_integer(seed << 16 | i << 8 | run) % 60 +
                                                (run >= 5 ? 4 * i : 0));
        adjusted_p_values(five_a_side, 0.05, observations[0], VARIABLES, p);
        for (size_t i = 0; i < VARIABLES; i++) {
            sizes[i] = size_when_dealt(observations[i], 0x1f);
            own[i] = p_by_definition(observations, sizes[i]);
        }
        for (size_t i = 0; i < VARIABLES; i++) {
            double highest = 0;
            for (size_t j = 0; j < VARIABLES; j++)
                highest = sizes[j] >= sizes[i] ? fmax(highest, own[j]) : highest;
            assert_close(p[i], highest, 1e-12);
        }
    }
}

static void pairs_are_permuted_by_swapping_within_them(void **state)
{
    // Drift swamps the change, and new is the larger in all ten pairs but the one with the least
    // gap.
    double counts[2 * RUNS], p;
    for (size_t pair = 0; pair < RUNS; pair++) {
        counts[pair] = 10000 + 1000 * (double)pair;
        counts[RUNS + pair] = counts[pair] + (pair ? 600 : -100);
    }
    adjusted_p_values((struct design){RUNS, 2 * RUNS, RUNS}, 0.05, counts, 1, &p);
    assert_close(p, 4 / 1024.0, 1e-12);
    adjusted_p_values((struct design){RUNS, 2 * RUNS}, 0.05, counts, 1, &p);
    assert_true(p > 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_are_accurate_however_small),
        cmocka_unit_test(welch_test_allows_unequal_variances),
        cmocka_unit_test(mahalanobis_distance_names_a_redundant_variable),
        cmocka_unit_test(adjusted_p_values_follow_their_definition),
        cmocka_unit_test(pairs_are_permuted_by_swapping_within_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
