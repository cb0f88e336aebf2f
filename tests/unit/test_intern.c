#include <stdio.h>

#include "base/intern.h"
#include "unit.h"

static void empty_text_is_id_zero(void **state)
{
    (void)state;
    CLEANUP(intern_deinit) struct intern_table table = {0};
    assert_int_equal(intern_add(&table, STR("")), 0);
    assert_int_equal(intern_find(&table, STR("absent")), NO_ID);
    assert_int_equal(intern_count(&table), 1);
}

static void ids_and_bytes_survive_growth(void **state)
{
    (void)state;
    CLEANUP(intern_deinit) struct intern_table table = {0};
    enum { NAMES = 50000 };
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t id = 1; id <= NAMES; id++) {
            char name[32];
            int length = snprintf(name, sizeof name, "function_%u", id);
            assert_int_equal(intern_add_array(&table, name, (size_t)length, 1), id);
            assert_memory_equal(intern_get(&table, id).ptr, name, (size_t)length + 1);
        }
    }
    assert_int_equal(intern_count(&table), NAMES + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_text_is_id_zero),
        cmocka_unit_test(ids_and_bytes_survive_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
