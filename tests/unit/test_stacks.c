#include "unit.h"

#include "base/hash.h"
#include "base/intern.h"
#include "profile/stacks.h"

static void equal_stacks_and_only_those_share_an_id(void **state)
{
    CLEANUP(stacks_deinit) struct stack_table table = {0};
    stacks_init(&table);
    CLEANUP(intern_deinit) struct intern_table distinct = {0};
    CLEANUP(id_list_deinit) id_list first_ids = {0};
    CLEANUP(id_list_deinit) id_list found = {0};
    VEC_PUSH(&first_ids, EMPTY_STACK);

    for (uint32_t seed = 0; seed < 50000; seed++) {
        uint32_t items[12];
        size_t count = hash_pair(seed, 100) % COUNT_OF(items);
        for (uint32_t i = 0; i < count; i++)
            items[i] = (uint32_t)(hash_pair(seed, i) % 3);
        size_t half = hash_pair(seed, 101) % (count + 1);
        uint32_t stack = stacks_extend(&table, EMPTY_STACK, items, half);
        stack = stacks_extend(&table, stack, items + half, count - half);

        uint32_t key = intern_add_array(&distinct, items, count, sizeof *items);
        if (key == first_ids.len)
            VEC_PUSH(&first_ids, stack);
        assert_int_equal(stack, first_ids.items[key]);
        found.len = 0;
        stacks_append_items(&table, stack, &found);
        assert_int_equal(found.len, count);
        assert_memory_equal(found.items, items, count * sizeof *items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(equal_stacks_and_only_those_share_an_id)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
