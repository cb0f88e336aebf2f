// Series of system metrics: from readings to values, through a file, and thinned.
#include "runs.h"

#include <math.h>

#include "formats/scorch/writer.h"

enum { SECOND = 1000000000, SERIES = 12, TICKS = 700 };

static const struct profile_needs timeline_needs = {.system = {SYSTEM_TIMELINE | SYSTEM_SETTINGS}};

static struct point point_at(const struct system *system, uint32_t series, size_t slot)
{
    struct point found = {0, NAN, NAN, NAN, NAN};
    VEC_EACH (point, &system->timeline.tracks.items[series].points)
        if (point->slot <= slot)
            found = *point;
    return found;
}

static void assert_close(double value, double expected)
{
    if (isnan(expected) ? !isnan(value) : !(fabs(value - expected) <= 1e-6 * fabs(expected)))
        fail_msg("%.17g is not %.17g", value, expected);
}

#define SKIP (UINT64_MAX / 3) // no reading at this tick

// Ticks are two seconds apart.
static void check_readings(struct series_spec spec, const uint64_t *readings,
                           const double *expected, size_t count)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &timeline_needs);
    spec.unit = UNIT_COUNT;
    uint32_t id = system_series(&profile.system, "test", STR("x"), STR(""), &spec);
    for (size_t i = 0; i < count; i++) {
        if (readings[i] != SKIP)
            system_put(&profile.system, id, readings[i]);
        system_end_tick(&profile.system, (int64_t)i * 2 * SECOND);
    }
    profile_end_filling(&profile);
    for (size_t i = 0; i < count; i++)
        assert_close(point_at(&profile.system, id, i).value, expected[i]);
}

static void test_counters_wrap_reset_and_pause(void **state)
{
    struct series_spec wide = {SERIES_COUNTER}, narrow = {SERIES_COUNTER, .is_32_bits = true};
    check_readings(wide, (uint64_t[]){100, 110, 110, 4, 10, SKIP, 50, 52},
                   (double[]){NAN, 5, 0, NAN, 3, NAN, NAN, 1}, 8);
    check_readings(wide, (uint64_t[]){UINT64_MAX - 1, 6}, (double[]){NAN, 4}, 2);
    check_readings(wide, (uint64_t[]){UINT32_MAX - 1, 6}, (double[]){NAN, NAN}, 2);
    check_readings(narrow, (uint64_t[]){UINT32_MAX - 1, 6, 1000000, 8},
                   (double[]){NAN, 4, 499997, NAN}, 4);
    check_readings((struct series_spec){SERIES_COUNTER, .holds = true},
                   (uint64_t[]){SKIP, 7, SKIP, 11, SKIP}, (double[]){NAN, NAN, 0, 2, 0}, 5);
}

static void test_gauges_are_signed_and_scaled(void **state)
{
    check_readings((struct series_spec){.scale = 0.5}, (uint64_t[]){3, (uint64_t)-2, SKIP, 0},
                   (double[]){1.5, -1, NAN, 0}, 4);
    check_readings((struct series_spec){.holds = true}, (uint64_t[]){3, SKIP, SKIP, 4},
                   (double[]){3, 3, 3, 4}, 4);
}

static void test_costs_add_up(void **state)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &timeline_needs);
    system_add_cost(&profile.system, "cpu", PHASE_COLLECT, 50, false);
    system_end_tick(&profile.system, 0);
    system_add_cost(&profile.system, "cpu", PHASE_COLLECT, 70, true);
    system_add_cost(&profile.system, "cpu", PHASE_COLLECT, 10, false);
    system_add_cost(&profile.system, "cpu", PHASE_WRITE, 5, false);
    system_end_tick(&profile.system, SECOND);
    system_end_tick(&profile.system, 2 * (int64_t)SECOND);
    profile_end_filling(&profile);
    cost_list costs = {0};
    system_list_costs(&profile.system, &costs);
    assert_int_equal(costs.len, 2);
    assert_string_equal(costs.items[0].phase, "collect");
    assert_memory_equal(&costs.items[0].calls, ((int64_t[]){3, 1, 130, 70}), 4 * sizeof(int64_t));
    assert_string_equal(costs.items[1].phase, "write");
    assert_memory_equal(&costs.items[1].calls, ((int64_t[]){1, 0, 5, 5}), 4 * sizeof(int64_t));
    VEC_FREE(&costs);
}

// Values and weights are worked out here, without the model.
struct recording {
    struct buffer bytes;
    size_t sizes[TICKS];
    double values[SERIES][TICKS], weights[SERIES][TICKS];
};

static void put_random(struct system *system, uint64_t *seed, uint32_t id, size_t tick,
                       int64_t span_ns, struct recording *recording, uint64_t *counts)
{
    enum series_kind kind = id % SERIES_KIND_COUNT;
    double *value = &recording->values[id][tick], *weight = &recording->weights[id][tick];
    bool was_there = tick && system->series.items[id].has_last;
    uint64_t rarity = 1 + id / SERIES_KIND_COUNT * 30;
    *value = NAN;
    if (random_below(seed, 4 * rarity) ? tick && !was_there : was_there)
        return;
    uint64_t rise = random_below(seed, rarity) ? 0 : random_below(seed, 1000);
    uint64_t divisor = kind == SERIES_RATIO ? random_below(seed, 3) : 0;
    system_put_ratio(system, id, counts[0] += rise, counts[1] += divisor);
    *weight = kind == SERIES_GAUGE   ? 1
              : kind == SERIES_RATIO ? (double)divisor
                                     : (double)span_ns / SECOND;
    if (kind == SERIES_GAUGE)
        *value = (double)counts[0];
    else if (was_there && *weight > 0)
        *value = (double)rise / *weight;
}

static struct recording *record(uint64_t seed)
{
    struct recording *recording = NEW(struct recording, 1);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
    profile.samples.start_ns = 0;
    for (uint32_t id = 0; id < SERIES; id++)
        system_series(&profile.system, "test", (struct str){&"abcdefghijkl"[id], 1}, STR(""),
                      &(struct series_spec){id % SERIES_KIND_COUNT, UNIT_COUNT});
    struct scorch_writer *writer = scorch_writer_new(SCORCH_QUICK);
    uint64_t counts[SERIES][2] = {0};
    for (size_t tick = 0; tick < TICKS; tick++) {
        int64_t time_ns = (int64_t)(tick * SECOND + random_below(&seed, SECOND / 10));
        for (uint32_t id = 0; id < SERIES; id++)
            put_random(&profile.system, &seed, id, tick, time_ns - profile.system.last_tick.time_ns,
                       recording, counts[id]);
        system_end_tick(&profile.system, time_ns);
        assert_no_error(scorch_writer_add(writer, &profile, &recording->bytes));
        profile_drop_samples(&profile);
        recording->sizes[tick] = recording->bytes.len;
    }
    assert_no_error(scorch_writer_end(writer, &recording->bytes));
    scorch_writer_free(writer);
    return recording;
}

static void recording_free(struct recording **recording)
{
    buffer_deinit(&(*recording)->bytes);
    free(*recording);
}

static void open_bytes(struct str bytes, const struct profile_needs *needs, struct profile *profile)
{
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    assert_no_error(read_bytes(bytes, needs, profile, &warnings));
}

static void assert_ticks(const struct profile *profile, const struct recording *recording,
                         size_t first, size_t count)
{
    assert_int_equal(profile->system.timeline.slots.len, count);
    for (uint32_t id = 0; id < SERIES; id++)
        for (size_t slot = 0; slot < count; slot++)
            assert_close(point_at(&profile->system, id, slot).value,
                         recording->values[id][first + slot]);
}

static void test_files_keep_values_whole_cut_and_in_part(void **state)
{
    CLEANUP(recording_free) struct recording *recording = record(1);
    struct str bytes = buffer_str(&recording->bytes);
    CLEANUP(profile_deinit) struct profile whole, cut, part, readings, copy;
    open_bytes(bytes, &timeline_needs, &whole);
    assert_ticks(&whole, recording, 0, TICKS);
    open_bytes(str_first(bytes, recording->sizes[40] + 50), &timeline_needs, &cut);
    assert_ticks(&cut, recording, 0, 41);

    struct profile_needs needs = timeline_needs;
    needs.time = (struct time_range){true, 300LL * SECOND, 400LL * SECOND};
    open_bytes(bytes, &needs, &part);
    assert_ticks(&part, recording, 301, 100);
    needs.system.parts = SYSTEM_READINGS;
    open_bytes(bytes, &needs, &readings);
    CLEANUP(buffer_deinit) struct buffer copied = {0};
    assert_no_error(scorch_encode(&readings, &copied));
    open_bytes(buffer_str(&copied), &timeline_needs, &copy);
    assert_ticks(&copy, recording, 301, 100);
}

static void test_damage_leaves_gaps_and_never_wrong_values(void **state)
{
    enum { LOST = 100 };
    CLEANUP(recording_free) struct recording *recording = record(2);
    recording->bytes.items[recording->sizes[LOST] - 1] ^= 1;
    CLEANUP(profile_deinit) struct profile profile;
    open_bytes(buffer_str(&recording->bytes), &timeline_needs, &profile);
    assert_false(profile.is_complete);
    assert_int_equal(profile.system.timeline.slots.len, TICKS - 1);
    for (uint32_t id = 0; id < SERIES; id++) {
        for (size_t slot = 0; slot < TICKS - 1; slot++) {
            double value = point_at(&profile.system, id, slot).value;
            if (!isnan(value) || slot < LOST || slot > LOST + 100)
                assert_close(value, recording->values[id][slot + (slot >= LOST)]);
        }
    }
}

static struct totals totals_between(const struct recording *recording, uint32_t id, size_t from,
                                    size_t to)
{
    struct totals totals = {0, 0, NAN, NAN};
    for (size_t tick = from; tick < MIN(to, (size_t)TICKS); tick++) {
        double value = recording->values[id][tick], weight = recording->weights[id][tick];
        if (!isnan(value))
            totals = (struct totals){totals.sum + value * weight, totals.weight + weight,
                                     fmin(totals.low, value), fmax(totals.high, value)};
    }
    return totals;
}

static void assert_thinned(const struct system *system, const struct recording *recording,
                           uint32_t id)
{
    struct totals all = totals_between(recording, id, 0, TICKS);
    struct totals own = system->timeline.tracks.items[id].totals;
    assert_close(own.sum / own.weight, all.sum / all.weight);
    assert_close(own.high, all.high);
    size_t stride = system->timeline.ticks_per_slot;
    for (size_t slot = 0; slot < system->timeline.slots.len; slot++) {
        struct totals part = totals_between(recording, id, slot * stride, (slot + 1) * stride);
        struct point point = point_at(system, id, slot);
        assert_close(point.low, part.low);
        assert_close(point.high, part.high);
        assert_int_equal(isnan(point.value), part.weight == 0);
        assert_false(point.value < part.low || point.value > part.high);
        bool is_of_slot = isnan(point.sample);
        for (size_t tick = slot * stride; tick < MIN((slot + 1) * stride, (size_t)TICKS); tick++)
            is_of_slot |= fabs(recording->values[id][tick] - point.sample) <= 1e-6 * point.sample;
        assert_true(is_of_slot);
    }
}

static void test_thinning_keeps_means_and_peaks(void **state)
{
    for (uint32_t max_slots = 3; max_slots < TICKS; max_slots = max_slots * 3 + 1) {
        CLEANUP(recording_free) struct recording *recording = record(max_slots);
        struct profile_needs needs = {.system = {SYSTEM_TIMELINE, max_slots}};
        CLEANUP(profile_deinit) struct profile profile;
        open_bytes(buffer_str(&recording->bytes), &needs, &profile);
        assert_in_range(profile.system.timeline.slots.len, max_slots / 2, max_slots);
        for (uint32_t id = 0; id < SERIES; id++)
            assert_thinned(&profile.system, recording, id);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counters_wrap_reset_and_pause),
        cmocka_unit_test(test_gauges_are_signed_and_scaled),
        cmocka_unit_test(test_costs_add_up),
        cmocka_unit_test(test_files_keep_values_whole_cut_and_in_part),
        cmocka_unit_test(test_damage_leaves_gaps_and_never_wrong_values),
        cmocka_unit_test(test_thinning_keeps_means_and_peaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
