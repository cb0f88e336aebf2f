#include "unit.h"

#include <string.h>

#include "base/hash.h"
#include "base/vec.h"
#include "perf/records.h"
#include "perf/tasks.h"

static void mappings_agree_with_a_table_of_every_address(void **state)
{
    enum { SIZE = 64 };
    CLEANUP(tasks_deinit) struct task_table tasks = {0};
    struct address_space *space = &tasks_get(&tasks, 1)->space;
    struct {
        uint32_t file;
        uint64_t offset;
    } expected[SIZE];
    memset(expected, 0xff, sizeof expected);

    for (uint32_t seed = 0; seed < 3000; seed++) {
        uint64_t start = hash_pair(seed, 0) % SIZE, size = hash_pair(seed, 1) % 20;
        struct mapping mapping = {start, MIN(start + size, (uint64_t)SIZE), seed * 100,
                                  seed % 5 ? seed : NO_ID};
        address_space_map(&tasks, space, mapping);
        for (uint64_t at = mapping.start; at < mapping.end; at++) {
            expected[at].file = mapping.file;
            expected[at].offset = mapping.offset + at - start;
        }
        for (uint64_t at = 0; at < SIZE; at++) {
            const struct mapping *found = address_space_find(space, at);
            assert_int_equal(found ? found->file : NO_ID, expected[at].file);
            if (found)
                assert_int_equal(found->offset + at - found->start, expected[at].offset);
        }
    }
}

static void sorting_keeps_equal_keys_in_order(void **state)
{
    for (uint32_t count = 0; count < 200; count++) {
        VEC(struct mapping) items = {0};
        uint64_t unseen = 0;
        for (uint32_t i = 0; i < count; i++) {
            VEC_PUSH(&items, {.start = hash_pair(count, i) % 30, .file = i});
            unseen += hash_integer(i);
        }
        VEC_SORT_BY_KEY(&items);
        VEC_EACH (item, &items) {
            unseen -= hash_integer(item->file);
            if (item > items.items)
                assert_true(item[-1].start < item->start ||
                            (item[-1].start == item->start && item[-1].file < item->file));
        }
        assert_int_equal(unseen, 0);
        VEC_FREE(&items);
    }
}

static void expect_next(void *arg, const char *bytes)
{
    const char **next = arg;
    assert_ptr_equal(bytes, (*next)++);
}

static void a_record_waits_for_one_round(void **state)
{
    static const char records[6];
    const char *next = records;
    CLEANUP(queue_deinit) struct record_queue queue = {0};
    const uint64_t rounds[][2] = {{3, 1}, {2, 5}, {6, 4}};
    const ptrdiff_t handed_on[] = {0, 3, 5};
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        for (size_t i = 0; i < 2; i++)
            queue_add(&queue, rounds[round][i], &records[rounds[round][i] - 1]);
        queue_end_round(&queue, expect_next, (void *)&next);
        assert_int_equal(next - records, handed_on[round]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_agree_with_a_table_of_every_address),
        cmocka_unit_test(sorting_keeps_equal_keys_in_order),
        cmocka_unit_test(a_record_waits_for_one_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
