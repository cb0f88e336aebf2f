#include "compare/gate.h"
#include "unit.h"

static struct estimate change_of(double before, double delta, bool is_significant)
{
    return (struct estimate){.before = before, .delta = delta, .is_significant = is_significant};
}

static void only_a_slowdown_above_the_limit_fails(void **state)
{
    struct verdict verdict = {.total = change_of(100, 7, true)};
    assert_int_equal(gate_decide(&verdict, 6.99).result, GATE_FAIL);
    assert_int_equal(gate_decide(&verdict, 7).result, GATE_PASS);
    assert_true(gate_decide(&verdict, 7).slowdown == 0.07);
}

static void noise_and_speed_ups_pass_any_limit(void **state)
{
    struct verdict noisy = {.total = change_of(100, 50, false)};
    struct verdict faster = {.total = change_of(100, -50, true)};
    assert_int_equal(gate_decide(&noisy, 0).result, GATE_PASS);
    assert_int_equal(gate_decide(&faster, 0).result, GATE_PASS);
    assert_true(gate_decide(&faster, 0).slowdown == 0);
}

static void the_worst_of_total_wall_time_and_causes_counts(void **state)
{
    struct verdict verdict = {.total = change_of(200, 10, true)};
    verdict.resources[RESOURCE_WALL] = change_of(400, 50, true);
    assert_true(gate_decide(&verdict, 0).slowdown == 0.125);

    // A cause is measured against the total, and not against its own size.
    VEC_PUSH(&verdict.changes, {.estimate = change_of(10, 50, true)});
    assert_true(gate_decide(&verdict, 0).slowdown == 0.25);
    verdict_deinit(&verdict);
}

static void too_few_runs_decide_nothing(void **state)
{
    struct verdict verdict = {.has_too_few_runs = true, .total = change_of(100, 50, false)};
    assert_int_equal(gate_decide(&verdict, 1).result, GATE_UNDECIDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_slowdown_above_the_limit_fails),
        cmocka_unit_test(noise_and_speed_ups_pass_any_limit),
        cmocka_unit_test(the_worst_of_total_wall_time_and_causes_counts),
        cmocka_unit_test(too_few_runs_decide_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
