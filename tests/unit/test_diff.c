// Matching two sequences, held to the textbook table for a longest common subsequence.
#include "base/memory.h"
#include "stats/random.h"
#include "text/diff.h"
#include "unit.h"

enum { LONGEST = 24 };

static size_t longest_common(const id_list *first, const id_list *second)
{
    size_t table[LONGEST + 1][LONGEST + 1] = {0};
    for (size_t x = 0; x < first->len; x++)
        for (size_t y = 0; y < second->len; y++)
            table[x + 1][y + 1] = first->items[x] == second->items[y] && first->items[x] != NO_ID
                                      ? table[x][y] + 1
                                      : MAX(table[x][y + 1], table[x + 1][y]);
    return table[first->len][second->len];
}

// Also checks that the matches are of equal items, and in order.
static size_t count_matches(const id_list *first, const id_list *second)
{
    AUTO_FREE uint32_t *partners = diff_match(first, second);
    size_t count = 0, next = 0;
    for (size_t i = 0; i < first->len; i++) {
        if (partners[i] == NO_ID)
            continue;
        assert_in_range(partners[i], next, second->len - 1);
        assert_int_equal(first->items[i], second->items[partners[i]]);
        assert_int_not_equal(first->items[i], NO_ID);
        next = (size_t)partners[i] + 1;
        count++;
    }
    return count;
}

static void as_many_are_matched_as_can_be(void **state)
{
    uint64_t random = 1;
    for (unsigned trial = 0; trial < 5000; trial++) {
        uint32_t items[2][LONGEST];
        id_list lists[2];
        for (size_t side = 0; side < 2; side++) {
            lists[side] = (id_list){items[side], splitmix64(&random) % (LONGEST + 1)};
            for (size_t i = 0; i < LONGEST; i++)
                items[side][i] = (uint32_t)(splitmix64(&random) % (2 + trial % 7)) - 1; // or NO_ID
        }
        assert_int_equal(count_matches(&lists[0], &lists[1]), longest_common(&lists[0], &lists[1]));
    }
}

static void beyond_the_limit_only_the_ends_are_matched(void **state)
{
    CLEANUP(id_list_deinit) id_list first = {0};
    CLEANUP(id_list_deinit) id_list second = {0};
    for (uint32_t i = 0; i < 2 * MAX_EDITS; i++) {
        bool is_shared = i < 3 || i == MAX_EDITS || i >= 2 * MAX_EDITS - 2;
        VEC_PUSH(&first, i);
        VEC_PUSH(&second, is_shared ? i : i + 2 * MAX_EDITS);
    }
    assert_int_equal(count_matches(&first, &second), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_are_matched_as_can_be),
        cmocka_unit_test(beyond_the_limit_only_the_ends_are_matched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
