// Which of the things that a JVM kept at an address a sample gets.
#include "unit.h"

#include "base/memory.h"
#include "record/runtimes/hotspot/history.h"

enum { ADDRESS = 0x1000, EARLIER = 7, LATER = 8 };

static const int64_t ms = 1000 * 1000;

static void expect(const struct history *history, int64_t time_ms, uint32_t version, bool doubt)
{
    bool is_in_doubt = !doubt;
    assert_int_equal(history_find(history, ADDRESS, time_ms * ms, &is_in_doubt), version);
    assert_int_equal(is_in_doubt, doubt);
}

static void a_sample_gets_the_version_of_its_time_or_is_in_doubt(void **state)
{
    (void)state;
    CLEANUP(history_deinit) struct history history = {0};
    history_add(&history, ADDRESS, EARLIER, 1000 * ms);
    assert_non_null(history_confirm(&history, ADDRESS, EARLIER, 2000 * ms));
    expect(&history, 2500, 0, false);

    assert_null(history_confirm(&history, ADDRESS, LATER, 3000 * ms));
    history_add(&history, ADDRESS, LATER, 3000 * ms);
    expect(&history, 1500, 0, false);
    expect(&history, 2001, 1, true);
    expect(&history, 2600, 1, true);
    expect(&history, 2998, 1, false);
}

static void memory_is_read_again_after_a_gap_or_a_while(void **state)
{
    (void)state;
    CLEANUP(history_deinit) struct history history = {0};
    assert_true(history_note_use(&history, ADDRESS, 0));
    history_add(&history, ADDRESS, EARLIER, 1000 * ms);
    assert_true(history_note_use(&history, ADDRESS, 1010 * ms));
    for (int64_t time_ms = 1001; time_ms <= 1020; time_ms++)
        assert_false(history_note_use(&history, ADDRESS, time_ms * ms));
    assert_true(history_note_use(&history, ADDRESS, 1021 * ms));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_gets_the_version_of_its_time_or_is_in_doubt),
        cmocka_unit_test(memory_is_read_again_after_a_gap_or_a_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
