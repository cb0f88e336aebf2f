#include "unit.h"

#include "formats/common/spans.h"

// Frame 0 is open from 100 to 200, and frame 1 inside it from 130 to 150.
static void expect_stretches(struct time_range range, const int64_t (*expected)[2], size_t count)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &(struct profile_needs){.events = true, .time = range});
    uint32_t metric = profile_add_metric(&profile, STR("duration"), STR(UNIT_NANOSECONDS));
    struct span_track track = span_track_of(&profile, NO_LABELS, metric, true);
    spans_close(&track, 90);
    spans_open(&track, 100, 0);
    spans_open(&track, 130, 1);
    assert_int_equal(spans_innermost(&track), 1);
    spans_close(&track, 150);
    spans_open(&track, 140, 1);
    spans_close(&track, 150);
    spans_close(&track, 200);
    assert_int_equal(spans_innermost(&track), NO_ID);

    assert_int_equal(profile.samples.stacks.len, count);
    for (size_t row = 0; row < count; row++) {
        assert_int_equal(samples_time(&profile.samples, row), expected[row][0]);
        assert_int_equal(metric_value(profile.samples.metrics.items, row).integer,
                         expected[row][1]);
    }
}

static void each_stretch_is_a_sample(void **state)
{
    static const int64_t expected[][2] = {{100, 30}, {130, 20}, {150, 50}};
    expect_stretches((struct time_range){0}, expected, COUNT_OF(expected));
}

static void a_time_range_cuts_stretches(void **state)
{
    static const int64_t expected[][2] = {{135, 15}, {150, 10}};
    expect_stretches((struct time_range){true, 35, 60}, expected, COUNT_OF(expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_stretch_is_a_sample),
        cmocka_unit_test(a_time_range_cuts_stretches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
