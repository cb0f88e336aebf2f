// Compares simulated runs whose truth is known, under unkind noise, and checks how often the
// verdict is wrong. The seeds are fixed. An argument multiplies the number of trials.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "compare/compare.h"
#include "compare/gate.h"
#include "noise.h"
#include "profile/profile.h"
#include "stats/ratio.h"
#include "unit.h"

enum { MAX_RUNS = 60, FUNCTIONS = 10, SAMPLES = 400 }; // samples of each function in a run
enum { COVERAGE_TRIALS = 1500, ALARM_TRIALS = 600, POWER_TRIALS = 100 };

static unsigned effort = 1;

// Student's t with two degrees of freedom, whose variance is infinite. A machine's has some end.
static double heavy_tailed(void)
{
    double u = uniform();
    return fmin(fmax((2 * u - 1) / sqrt(2 * u * (1 - u)), -30), 30);
}

// Amounts of noise are standard deviations, as shares.
struct scenario {
    const char *name;
    size_t runs[SIDE_COUNT];
    double noise[SIDE_COUNT];
    bool is_paired, has_heavy_tails;
    bool is_by_function; // each function has that noise, and not the run as a whole
    double drift;        // which both runs of a round meet
    double stalls;       // the chance that a run takes 1.5 to 10 times as long
    double slow_share;   // of new's runs, which always take three times as long
    size_t variants;     // of the experiment, as its runs state
};

static const struct scenario scenarios[] = {
    {"quiet", {10, 10}, {0.02, 0.02}},
    {"quiet pairs", {10, 10}, {0.02, 0.02}, .is_paired = true},
    {"stalls", {10, 10}, {0.02, 0.02}, .stalls = 0.1},
    {"stalls in pairs", {10, 10}, {0.02, 0.02}, .is_paired = true, .stalls = 0.1},
    {"stalls in many pairs", {30, 30}, {0.02, 0.02}, .is_paired = true, .stalls = 0.1},
    {"stalls in few runs", {5, 5}, {0.02, 0.02}, .stalls = 0.1},
    {"heavy tails", {10, 10}, {0.03, 0.03}, .has_heavy_tails = true},
    {"heavy tails in pairs", {10, 10}, {0.03, 0.03}, .is_paired = true, .has_heavy_tails = true},
    {"drift", {10, 10}, {0.01, 0.01}, .is_paired = true, .drift = 0.08},
    {"wild drift", {10, 10}, {0.05, 0.05}, .is_paired = true, .drift = 0.3},
    {"30 quiet, 5 noisy", {30, 5}, {0.01, 0.05}},
    {"20 quiet, 3 noisy", {20, 3}, {0.01, 0.05}},
    {"30 and 3, a bit noisier", {30, 3}, {0.02, 0.04}},
    {"30 noisy, 5 quiet", {30, 5}, {0.05, 0.01}},
    {"30 quiet, 5 by function", {30, 5}, {0.01, 0.2}, .is_by_function = true},
    {"5 quiet, 5 by function", {5, 5}, {0.01, 0.2}, .is_by_function = true},
    {"3 and 2", {3, 2}, {0.05, 0.05}},
    {"3 pairs", {3, 3}, {0.05, 0.05}, .is_paired = true},
    {"5 and 5", {5, 5}, {0.05, 0.05}},
    {"5 pairs", {5, 5}, {0.05, 0.05}, .is_paired = true, .drift = 0.08},
};

static struct design design_of(const struct scenario *scenario)
{
    size_t base_runs = scenario->runs[SIDE_BASE];
    return (struct design){base_runs, base_runs + scenario->runs[SIDE_NEW],
                           scenario->is_paired ? base_runs : 0};
}

// Has a mean of about 1.
static double draw_noise(const struct scenario *scenario, enum side side)
{
    double noise = scenario->noise[side];
    return exp(noise * (scenario->has_heavy_tails ? heavy_tailed() : normal()) - noise * noise / 2);
}

// Fills `lengths` with how long each run takes, where 1 is usual for base.
static void draw_runs(const struct scenario *scenario, double growth, double *lengths)
{
    double rounds[MAX_RUNS];
    for (size_t round = 0; round < MAX_RUNS; round++)
        rounds[round] = scenario->drift > 0 ? exp(scenario->drift * normal()) : 1;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        for (size_t round = 0; round < scenario->runs[side]; round++) {
            double length = rounds[round] * (side == SIDE_NEW ? growth : 1);
            length *= scenario->is_by_function ? 1 : draw_noise(scenario, side);
            length *= uniform() < scenario->stalls ? 1.5 + 8.5 * uniform() : 1;
            bool is_slow =
                (double)round + 0.5 < scenario->slow_share * (double)scenario->runs[side];
            *lengths++ = side == SIDE_NEW && is_slow ? 3 * length : length;
        }
}

static void add_run(struct run_set *set, const struct scenario *scenario, size_t run, double length,
                    double first_growth)
{
    enum side side = design_side(design_of(scenario), run);
    CLEANUP(vector_deinit) struct vector vector = {0};
    vector_describe(&vector, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
    double counts[FUNCTIONS], total = 0, sampled = 0;
    for (int function = 0; function < FUNCTIONS; function++) {
        double mean = SAMPLES * length * (side == SIDE_NEW && !function ? first_growth : 1) *
                      (scenario->is_by_function ? draw_noise(scenario, side) : 1);
        total += mean;
        sampled += counts[function] = mean + sqrt(mean) * normal();
    }
    for (int function = 0; function < FUNCTIONS; function++) {
        uint32_t name = stack_dict_add_name(&set->dict, (struct str){&"abcdefghij"[function], 1});
        struct vector_entry entry = {stacks_push(&set->dict.stacks, EMPTY_STACK, name)};
        // Samples come by the clock, so chance decides where they fall but not how many there are.
        entry.value.integer = llround(counts[function] * total / sampled);
        assert_null(vector_add(&vector, entry));
    }
    struct run_summary summary = {{1e6 * total * (1 + 0.005 * normal())}, .is_interleaved = true};
    // A stated round that the other side lacks keeps interleaved runs from being paired.
    summary.experiment = 1;
    summary.variant_count = scenario->variants;
    summary.round = (int64_t)(run - (side == SIDE_NEW ? scenario->runs[SIDE_BASE] : 0));
    summary.round += !scenario->is_paired && side == SIDE_NEW && summary.round ? MAX_RUNS : 0;
    assert_null(run_set_add(set, side, &vector, summary));
}

struct rates {
    double changed, slower; // by the outcome
    double passed, failed;  // a gate at 2%
    double named_first;     // the first function
};

// `growth` is that of the whole program, and `first_growth` that of its first function.
static struct rates simulate_verdicts(const struct scenario *scenario, double growth,
                                      double first_growth)
{
    struct rates rates = {0};
    bool is_same = growth == 1 && first_growth == 1 && scenario->slow_share == 0;
    unsigned trials = (is_same ? ALARM_TRIALS : POWER_TRIALS) * effort;
    draws = 0;
    for (unsigned trial = 0; trial < trials; trial++) {
        double lengths[MAX_RUNS];
        draw_runs(scenario, growth, lengths);
        CLEANUP(run_set_deinit) struct run_set set;
        run_set_init(&set);
        for (size_t run = 0; run < design_of(scenario).runs; run++)
            add_run(&set, scenario, run, lengths[run], first_growth);
        CLEANUP(verdict_deinit) struct verdict verdict = {0};
        assert_null(compare_runs(&set, &(struct compare_options){.alpha = 0.05}, &verdict));
        assert_int_equal(set.design.pairs, design_of(scenario).pairs);
        struct gate gate;
        assert_null(gate_decide(&verdict, &(struct gate_limits){.time = {true, 2}}, &gate));
        rates.changed += (verdict.outcome != OUTCOME_UNCHANGED) / (double)trials;
        rates.slower += (verdict.outcome == OUTCOME_SLOWER) / (double)trials;
        rates.passed += (gate.result == GATE_PASS) / (double)trials;
        rates.failed += (gate.result == GATE_FAIL) / (double)trials;
        if (verdict.changes.len &&
            str_is(stack_dict_name(&set.dict, verdict.changes.items[0].function), "a"))
            rates.named_first += 1 / (double)trials;
    }
    return rates;
}

static bool is_within(const char *name, const char *what, double rate, double least, double most)
{
    printf("%-26s %-14s %5.1f%%\n", name, what, 100 * rate);
    return rate >= least - 1e-9 && rate <= most + 1e-9;
}

static void intervals_cover_the_truth(void **state)
{
    const double growth = 1.1;
    bool all_hold = true;
    for (const struct scenario *own = scenarios; own < scenarios + COUNT_OF(scenarios); own++) {
        if (own->is_by_function)
            continue;
        unsigned trials = COVERAGE_TRIALS * effort, covered = 0;
        draws = 0;
        for (unsigned trial = 0; trial < trials; trial++) {
            double lengths[MAX_RUNS];
            bool is_used[MAX_RUNS];
            draw_runs(own, growth, lengths);
            struct estimate found = ratio_estimate(design_of(own), lengths, 1e-6, is_used).estimate;
            double truth = (growth - 1) * found.before;
            covered += found.low <= truth && truth <= found.high;
            assert_true(estimate_allows_zero(&found) == (found.p >= 1 - CONFIDENCE));
        }
        all_hold &= is_within(own->name, "coverage", covered / (double)trials, 0.93, 0.995);
    }
    assert_true(all_hold);
}

static void false_alarms_are_rare(void **state)
{
    bool all_hold = true;
    for (const struct scenario *own = scenarios; own < scenarios + COUNT_OF(scenarios); own++)
        all_hold &=
            is_within(own->name, "false alarms", simulate_verdicts(own, 1, 1).changed, 0, 0.05);
    assert_true(all_hold);
}

static void pairs_show_a_small_change_under_drift(void **state)
{
    struct scenario drift = {"3% under 8% drift", {10, 10}, {0.01, 0.01}, true, .drift = 0.08};
    assert_true(is_within(drift.name, "found", simulate_verdicts(&drift, 1.03, 1).slower, 0.95, 1));
}

static void stalls_hide_neither_a_change_nor_its_cause(void **state)
{
    struct scenario stalls = {"10% among stalls", {20, 20}, {0.02, 0.02}, true, .stalls = 0.05};
    struct rates rates = simulate_verdicts(&stalls, 1, 2);
    assert_true(is_within(stalls.name, "gate failed", rates.failed, 0.95, 1));
    assert_true(is_within(stalls.name, "cause named", rates.named_first, 0.95, 1));
}

static void a_cause_is_named_on_a_noisier_side(void **state)
{
    struct scenario unequal = {"30 quiet, 5 noisy", {30, 5}, {0.01, 0.05}};
    struct rates rates = simulate_verdicts(&unequal, 1, 1.25);
    assert_true(is_within(unequal.name, "cause named", rates.named_first, 0.9, 1));
}

static void a_third_of_slow_runs_is_not_taken_for_outliers(void **state)
{
    struct scenario many = {"10 of 30 slow", {30, 30}, {0.02, 0.02}, true, .slow_share = 1 / 3.0};
    assert_true(
        is_within(many.name, "gate failed", simulate_verdicts(&many, 1, 1).failed, 0.95, 1));
    struct scenario few = {"3 of 10 slow", {10, 10}, {0.02, 0.02}, true, .slow_share = 1 / 3.0};
    assert_true(is_within(few.name, "gate passed", simulate_verdicts(&few, 1, 1).passed, 0, 0));
}

// Nine gaps lie close together by chance. Without the tenth, p would be small enough for a false
// alarm even among 200 benchmarks.
static void an_ordinary_pair_is_not_left_out_for_going_against_the_rest(void **state)
{
    static const double gaps[] = {1.2, 1.5, 1.6, 1.8, 2, 2, 2.2, 2.4, 2.7, -3.5};
    enum { PAIRS = COUNT_OF(gaps) };
    double lengths[2 * PAIRS];
    for (size_t pair = 0; pair < PAIRS; pair++) {
        lengths[pair] = 100 + (double)pair;
        lengths[PAIRS + pair] = lengths[pair] * (1 + gaps[pair] / 100);
    }
    bool is_used[2 * PAIRS];
    struct design design = {PAIRS, COUNT_OF(lengths), PAIRS};
    assert_true(ratio_estimate(design, lengths, 1e-6, is_used).estimate.p > 0.01);
}

enum { VARIANTS = 9, LINEUP_TRIALS = 120, CLOSE_LINEUP_TRIALS = 1200 };

struct lineup_rates {
    double false_alarms; // in any of the unchanged variants
    double found;        // the last one is slower, and its cause comes first
};

// All variants are compared with the same base runs. The last one's first function has `growth`.
static struct lineup_rates simulate_lineups(const struct scenario *scenario, double growth,
                                            unsigned trials)
{
    struct lineup_rates rates = {0};
    struct design design = design_of(scenario);
    trials *= effort;
    uint64_t seeds = 0;
    for (unsigned trial = 0; trial < trials; trial++) {
        uint64_t base_seed = splitmix64(&seeds);
        bool has_false_alarm = false;
        for (size_t variant = 1; variant < VARIANTS; variant++) {
            double own_growth = variant + 1 == VARIANTS ? growth : 1, lengths[MAX_RUNS];
            CLEANUP(run_set_deinit) struct run_set set;
            run_set_init(&set);
            for (size_t run = 0; run < design.runs; run++) {
                if (!run || run == design.base_runs) {
                    draws = run ? splitmix64(&seeds) : base_seed;
                    draw_runs(scenario, 1, lengths);
                }
                add_run(&set, scenario, run, lengths[run], own_growth);
            }
            CLEANUP(verdict_deinit) struct verdict verdict = {0};
            assert_null(compare_runs(&set, &(struct compare_options){.alpha = 0.05}, &verdict));
            if (own_growth == 1)
                has_false_alarm |= verdict.outcome != OUTCOME_UNCHANGED;
            else if (verdict.outcome == OUTCOME_SLOWER && verdict.changes.len &&
                     str_is(stack_dict_name(&set.dict, verdict.changes.items[0].function), "a"))
                rates.found += 1 / (double)trials;
        }
        rates.false_alarms += has_false_alarm / (double)trials;
    }
    return rates;
}

// With normal noise most of alpha is spent, and it takes many trials to show that no more is.
static void many_variants_share_the_chance_of_a_false_alarm(void **state)
{
    struct scenario many = {"9 variants", {10, 10}, {0.02, 0.02}, true, .variants = VARIANTS};
    assert_true(is_within(many.name, "false alarms",
                          simulate_lineups(&many, 1, CLOSE_LINEUP_TRIALS).false_alarms, 0, 0.05));
    assert_true(is_within(many.name, "cause named",
                          simulate_lineups(&many, 2, LINEUP_TRIALS / 6).found, 0.9, 1));
    struct scenario unkind = {
        "9 with stalls and tails", {10, 10}, {0.03, 0.03}, true, true, .stalls = 0.1,
        .variants = VARIANTS};
    assert_true(is_within(unkind.name, "false alarms",
                          simulate_lineups(&unkind, 1, LINEUP_TRIALS).false_alarms, 0, 0.05));
    struct scenario unshared = {"9 that don't share", {10, 10}, {0.02, 0.02}, true};
    assert_true(is_within(unshared.name, "false alarms",
                          simulate_lineups(&unshared, 1, LINEUP_TRIALS).false_alarms, 0.15, 1));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        effort = (unsigned)strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth),
        cmocka_unit_test(false_alarms_are_rare),
        cmocka_unit_test(pairs_show_a_small_change_under_drift),
        cmocka_unit_test(stalls_hide_neither_a_change_nor_its_cause),
        cmocka_unit_test(a_cause_is_named_on_a_noisier_side),
        cmocka_unit_test(a_third_of_slow_runs_is_not_taken_for_outliers),
        cmocka_unit_test(an_ordinary_pair_is_not_left_out_for_going_against_the_rest),
        cmocka_unit_test(many_variants_share_the_chance_of_a_false_alarm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
