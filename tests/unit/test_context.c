#include "base/context.h"
#include "unit.h"

static void a_repeat_is_dropped_even_if_its_share_differs(void **state)
{
    CLEANUP(warnings_deinit) struct warnings said = {0};
    CLEANUP(warnings_deinit) struct warnings first = {0};
    warnings_add(&first, WARNING_DOUBT, "12.5%% of stacks are cut");
    warnings_add(&first, WARNING_LOSS, "2 runs crashed");
    warnings_drop_repeats(&first, &said);
    assert_int_equal(first.list.len, 2);

    CLEANUP(warnings_deinit) struct warnings second = {0};
    warnings_add(&second, WARNING_DOUBT, "13%% of stacks are cut");
    warnings_add(&second, WARNING_LOSS, "3 runs crashed");
    warnings_add(&second, WARNING_LOSS, "2 runs crashed");
    warnings_drop_repeats(&second, &said);
    assert_int_equal(second.list.len, 1);
    assert_string_equal(second.list.items[0].message, "3 runs crashed");
    assert_int_equal(second.list.items[0].kind, WARNING_LOSS);
    assert_int_equal(said.list.len, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeat_is_dropped_even_if_its_share_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
