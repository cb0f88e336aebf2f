#include "compare/gate.h"
#include "unit.h"

// A change of a base of 100, give or take `margin`.
static struct estimate change_of(double delta, double margin)
{
    return (struct estimate){100,
                             100 + delta,
                             delta,
                             delta - margin,
                             delta + margin,
                             .is_significant = fabs(delta) > margin};
}

static struct verdict verdict_of(struct estimate total)
{
    static struct run_set no_runs;
    return (struct verdict){.set = &no_runs, .is_interleaved = true, .total = total};
}

static void add_resource(struct verdict *verdict, enum resource resource, struct estimate estimate)
{
    verdict->has_resource[resource] = true;
    verdict->resources[resource] = estimate;
}

static enum gate_result result_of(struct verdict verdict, struct gate_limits limits)
{
    struct gate gate;
    assert_null(gate_decide(&verdict, &limits, &gate));
    arena_deinit(&verdict.arena);
    return gate.result;
}

static enum gate_result result_at(struct verdict verdict, double percent)
{
    return result_of(verdict, (struct gate_limits){.time = {true, percent}});
}

static void the_estimate_fails_and_the_whole_range_passes(void **state)
{
    struct verdict verdict = verdict_of(change_of(6, 1));
    assert_int_equal(result_at(verdict, 5.99), GATE_FAIL);
    assert_int_equal(result_at(verdict, 6), GATE_UNDECIDED);
    assert_int_equal(result_at(verdict, 6.99), GATE_UNDECIDED);
    assert_int_equal(result_at(verdict, 7), GATE_PASS);
    assert_int_equal(result_at(verdict_of(change_of(-50, 5)), 0), GATE_PASS);
}

static void noise_and_drift_leave_it_undecided(void **state)
{
    assert_int_equal(result_at(verdict_of(change_of(50, 60)), 10), GATE_UNDECIDED);
    struct verdict in_batches = verdict_of(change_of(6, 1));
    in_batches.is_interleaved = false;
    assert_int_equal(result_at(in_batches, 2), GATE_UNDECIDED);
    in_batches.total.is_beyond_drift = true;
    assert_int_equal(result_at(in_batches, 2), GATE_FAIL);
    assert_int_equal(result_at(verdict_of(estimate_untested(100, 50)), 1), GATE_UNDECIDED);
}

static void a_cause_that_others_offset_passes(void **state)
{
    struct verdict verdict = verdict_of(change_of(0, 1));
    VEC_PUSH(&verdict.changes, {.estimate = change_of(50, 1)});
    assert_int_equal(result_at(verdict, 2), GATE_PASS);
    verdict_deinit(&verdict);
}

static void a_limit_without_a_name_is_for_time(void **state)
{
    struct verdict verdict = verdict_of(change_of(0, 1));
    add_resource(&verdict, RESOURCE_WALL, change_of(12, 1));
    add_resource(&verdict, RESOURCE_PEAK_MEMORY, change_of(300, 1));
    assert_int_equal(result_at(verdict, 10), GATE_FAIL);
    assert_int_equal(result_at(verdict, 20), GATE_PASS);

    struct gate_limits limits = {.time = {true, 10}, .own[RESOURCE_WALL] = {true, 20}};
    assert_int_equal(result_of(verdict, limits), GATE_PASS);
    limits.own[RESOURCE_PEAK_MEMORY] = (struct gate_limit){true, 200};
    assert_int_equal(result_of(verdict, limits), GATE_FAIL);
    limits = (struct gate_limits){.own[RESOURCE_PEAK_MEMORY] = {true, 400}};
    assert_int_equal(result_of(verdict, limits), GATE_PASS);
}

static void among_shares_the_sum_of_the_causes_counts(void **state)
{
    struct verdict verdict = verdict_of(estimate_untested(100, 100));
    verdict.is_normalized = true;
    verdict.sum_of_changes = change_of(8, 1);
    add_resource(&verdict, RESOURCE_WALL, change_of(145, 1));
    assert_int_equal(result_at(verdict, 5), GATE_FAIL);
    assert_int_equal(result_at(verdict, 10), GATE_PASS);
}

static void the_worst_variant_decides(void **state)
{
    struct gate undecided = {GATE_UNDECIDED}, failed = {GATE_FAIL}, passed = {GATE_PASS};
    struct verdict each[] = {
        {.gate = NULL}, {.gate = &undecided}, {.gate = &failed}, {.gate = &passed}};
    const struct verdict *verdicts[] = {&each[0], &each[1], &each[2], &each[3]};
    assert_int_equal(gate_worst_result(verdicts, 1), GATE_PASS);
    assert_int_equal(gate_worst_result(verdicts, 2), GATE_UNDECIDED);
    assert_int_equal(gate_worst_result(verdicts, 4), GATE_FAIL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_estimate_fails_and_the_whole_range_passes),
        cmocka_unit_test(noise_and_drift_leave_it_undecided),
        cmocka_unit_test(a_cause_that_others_offset_passes),
        cmocka_unit_test(a_limit_without_a_name_is_for_time),
        cmocka_unit_test(among_shares_the_sum_of_the_causes_counts),
        cmocka_unit_test(the_worst_variant_decides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
