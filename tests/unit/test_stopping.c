// Simulates experiments that stop as soon as their answer is clear, and checks how often their last
// verdict is wrong. The seeds are fixed. An argument multiplies the number of trials.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compare/clarity.h"
#include "compare/compare.h"
#include "noise.h"
#include "profile/profile.h"
#include "stats/looks.h"
#include "unit.h"

enum { MAX_ROUNDS = 70, SAMPLES = 4000, TRIALS = 300, POWER_TRIALS = 40 };

static unsigned effort = 1;

// The program has a single function, so its test fares just as that of the total, on which the
// experiment stops. Noise is a standard deviation, as a share.
struct scenario {
    const char *name;
    double change, noise;
    double stalls;        // the chance that a run takes 1.5 to 10 times as long
    double limit_percent; // 0 for no gate
    double precision;
    double duet_noise, duet_change; // with any such noise, two rounds in three are duets
};

struct round {
    double lengths[SIDE_COUNT];
    bool is_duet;
};

static struct round draw_round(const struct scenario *scenario, bool is_duet)
{
    struct round round = {.is_duet = is_duet};
    double drift = exp(0.05 * normal());
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        round.lengths[side] = drift *
                              exp((is_duet ? scenario->duet_noise : scenario->noise) * normal()) *
                              (uniform() < scenario->stalls ? 1.5 + 8.5 * uniform() : 1);
    round.lengths[SIDE_NEW] *= 1 + (is_duet ? scenario->duet_change : scenario->change);
    return round;
}

static void add_runs(struct run_set *set, const struct round *rounds, size_t count, double share)
{
    uint32_t stack =
        stacks_push(&set->dict.stacks, EMPTY_STACK, stack_dict_add_name(&set->dict, STR("f")));
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < count; i++) {
            double length = rounds[i].lengths[side];
            CLEANUP(vector_deinit) struct vector vector = {0};
            vector_describe(&vector, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
            struct vector_entry entry = {stack, .value.integer = llround(SAMPLES * length)};
            assert_null(vector_add(&vector, entry));
            struct run_summary summary = {{1.3e9 * length, 1.3e9 * length},
                                          .experiment = 1,
                                          .round = (int64_t)i + 1,
                                          .is_duet = rounds[i].is_duet,
                                          .alpha_share = share};
            assert_null(run_set_add(set, side, &vector, summary));
        }
}

// Of one verdict, or the means of many.
struct result {
    double changed, slower, passed, failed, covered, plain_stands, clear, rounds;
};

static struct result judge(const struct scenario *scenario, const struct round *rounds,
                           size_t count, double share, bool skips_causes)
{
    CLEANUP(run_set_deinit) struct run_set set;
    run_set_init(&set);
    add_runs(&set, rounds, count, share);
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    struct compare_options options = {.alpha = 0.05, .skips_causes = skips_causes};
    assert_null(compare_runs(&set, &options, &verdict));
    struct gate gate;
    struct gate_limits limits = {.time = {true, scenario->limit_percent}};
    assert_null(gate_decide(&verdict, &limits, &gate));
    verdict.gate = scenario->limit_percent > 0 ? &gate : NULL;
    const struct estimate *cpu = &verdict.resources[RESOURCE_CPU];
    double truth = scenario->change * cpu->before;
    return (struct result){verdict.outcome != OUTCOME_UNCHANGED,
                           verdict.outcome == OUTCOME_SLOWER,
                           gate.result == GATE_PASS,
                           gate.result == GATE_FAIL,
                           cpu->low <= truth && truth <= cpu->high,
                           verdict.duets.plain_stands,
                           verdict_is_clear(&verdict, scenario->precision)};
}

static struct result run_experiment(const struct scenario *scenario)
{
    struct round rounds[2 * MAX_ROUNDS];
    bool has_duets = scenario->duet_noise > 0;
    size_t count = 0;
    for (unsigned number = 1;; number++) {
        if (has_duets && number % 2)
            rounds[count++] = draw_round(scenario, false);
        rounds[count++] = draw_round(scenario, has_duets);
        bool is_last = number == MAX_ROUNDS;
        double share = look_alpha_share(number, is_last);
        if (is_last ||
            (look_is_due(number) && judge(scenario, rounds, count, share, true).clear > 0)) {
            struct result result = judge(scenario, rounds, count, share, false);
            result.rounds = number;
            return result;
        }
    }
}

static struct result simulate(struct scenario scenario, unsigned trials)
{
    struct result sum = {0};
    double weight = 1.0 / (trials * effort);
    draws = 0;
    for (unsigned trial = 0; trial < trials * effort; trial++) {
        struct result own = run_experiment(&scenario);
        sum.changed += weight * own.changed;
        sum.slower += weight * own.slower;
        sum.passed += weight * own.passed;
        sum.failed += weight * own.failed;
        sum.covered += weight * own.covered;
        sum.plain_stands += weight * own.plain_stands;
        sum.rounds += weight * own.rounds;
    }
    printf("%-24s changed %5.1f%%, passed %5.1f%%, failed %5.1f%%, covered %5.1f%%, %.0f rounds\n",
           scenario.name, 100 * sum.changed, 100 * sum.passed, 100 * sum.failed, 100 * sum.covered,
           sum.rounds);
    return sum;
}

static void no_experiment_spends_more_than_alpha(void **state)
{
    double spent = 0;
    for (unsigned rounds = 1; rounds <= 5000; rounds++) {
        double left = look_alpha_share(rounds, true);
        assert_true(fabs(spent + left - 1) < 1e-12 && left > 0.4);
        spent += look_is_due(rounds) ? look_alpha_share(rounds, false) : 0;
    }
    assert_true(look_is_due(10) && !look_is_due(9) && !look_is_due(11) && look_is_due(15));
    assert_true(look_alpha_share(10, true) == 1);
}

static void stopping_early_raises_no_false_alarms(void **state)
{
    static const struct scenario scenarios[] = {
        {"no gate", .noise = 0.015, .precision = 0.01},
        {"no gate, stalls", .noise = 0.015, .stalls = 0.08, .precision = 0.01},
        {"a near limit", .noise = 0.05, .limit_percent = 0.5},
        {"a far limit", .noise = 0.05, .limit_percent = 3},
        {"duets", .noise = 0.08, .precision = 0.005, .duet_noise = 0.007},
    };
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct result result = simulate(scenarios[i], TRIALS);
        assert_true(result.changed <= 0.05 && result.failed <= 0.025 && result.covered >= 0.93);
    }
}

// The range may miss the truth on one side in 2.5% of experiments. The bounds allow for two
// standard errors of so few trials.
static void a_change_at_the_limit_seldom_passes(void **state)
{
    struct scenario at_limit = {"at the limit", 0.05, 0.05, .limit_percent = 5};
    struct result result = simulate(at_limit, TRIALS);
    assert_true(result.passed <= 0.043 && result.covered >= 0.925);
}

static void it_takes_as_many_rounds_as_the_question_needs(void **state)
{
    struct scenario large = {"a doubling", 1, 0.05, .precision = 0.01};
    struct result result = simulate(large, POWER_TRIALS);
    assert_true(result.slower > 0.99 && result.rounds < 11);
    struct scenario small = {"5% under 5% noise", 0.05, 0.05, .precision = 0.01};
    result = simulate(small, POWER_TRIALS);
    assert_true(result.slower >= 0.95 && result.rounds > 50);
    struct scenario harmless = {"far below the limit", 0, 0.05, .limit_percent = 20};
    result = simulate(harmless, POWER_TRIALS);
    assert_true(result.passed > 0.99 && result.rounds < 11);
}

static void duets_find_a_small_change_but_may_not_overstate_one(void **state)
{
    struct scenario small = {"1% in duets",      0.01, 0.08, .precision = 0.01, .duet_noise = 0.005,
                             .duet_change = 0.01};
    struct result result = simulate(small, TRIALS);
    assert_true(result.slower >= 0.85 && result.plain_stands <= 0.05);
    struct scenario cache = {"20% that seems 48%", 0.2, 0.05, .precision = 0.01, .duet_noise = 0.04,
                             .duet_change = 0.48};
    result = simulate(cache, POWER_TRIALS);
    assert_true(result.plain_stands >= 0.9 && result.covered >= 0.85);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        effort = (unsigned)strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_experiment_spends_more_than_alpha),
        cmocka_unit_test(stopping_early_raises_no_false_alarms),
        cmocka_unit_test(a_change_at_the_limit_seldom_passes),
        cmocka_unit_test(it_takes_as_many_rounds_as_the_question_needs),
        cmocka_unit_test(duets_find_a_small_change_but_may_not_overstate_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
