// Events keep their time, values, stack and labels through any chain of formats that have events.
#include "runs.h"

#include "profile/merge.h"

enum { SEEDS = 150, LONGEST_CHAIN = 5 };

static struct buffer store(const struct profile *profile, uint64_t *seed)
{
    static const struct {
        const char *format;
        enum pprof_variant variant;
    } ways[] = {{"scorch"}, {"pprof", VARIANT_LABEL}, {"pprof", VARIANT_BREAKDOWN}};
    size_t way = random_below(seed, COUNT_OF(ways));
    struct write_options options = {ways[way].variant, (enum compression)random_below(seed, 3)};
    CLEANUP(context_deinit) struct context context = default_context;
    struct output output = {0};
    assert_no_error(format_named(ways[way].format)->write(profile, &options, &output, &context));
    VEC_EACH (warning, &context.warnings.list)
        fail_msg("%s", warning->message);
    return output.buffer;
}

static void test_chains_keep_every_event(void **state)
{
    for (uint64_t number = 0; number < SEEDS; number++) {
        uint64_t seed = number << 32;
        CLEANUP(profile_deinit) struct profile profile;
        init_random_profile(&profile, &seed, number % 50 ? 1 + random_below(&seed, 200) : 2500);
        uint64_t digest = digest_samples(&profile);
        struct sample_table before = profile.samples;
        for (uint64_t steps = 1 + random_below(&seed, LONGEST_CHAIN); steps; steps--) {
            CLEANUP(buffer_deinit) struct buffer bytes = store(&profile, &seed);
            CLEANUP(context_deinit) struct context context = default_context;
            profile_deinit(&profile);
            assert_no_error(read_bytes(buffer_str(&bytes), &PROFILE_NEEDS_EVERYTHING, &profile,
                                       &context.warnings));
            assert_int_equal(context.warnings.list.len, 0);
            assert_int_equal(profile.samples.stacks.len, before.stacks.len);
            assert_int_equal(profile.samples.start_ns, before.start_ns);
            assert_int_equal(profile.samples.default_metric, before.default_metric);
            if (digest_samples(&profile) != digest)
                fail_msg("seed %" PRIu64 " changed through %s", number, profile.format);
        }
    }
}

static void test_merging_keeps_the_events_of_all(void **state)
{
    for (uint64_t number = 0; number < SEEDS / 5; number++) {
        uint64_t seed = number << 32, digest = 0;
        CLEANUP(merger_deinit) struct merger merger;
        CLEANUP(context_deinit) struct context context = default_context;
        merger_init(&merger, true);
        for (int i = 0; i < 3; i++) {
            CLEANUP(profile_deinit) struct profile profile;
            init_random_profile(&profile, &seed, 50);
            profile.samples.default_metric = 0;
            VEC_EACH (module, &profile.code.modules) // or merging may move it
                module->memory_start = module->memory_limit = 0;
            digest += digest_samples(&profile);
            assert_no_error(merger_begin(&merger, &profile, NO_ID, &context.warnings));
            if (number % 2)
                merger_add_all_stacks(&merger);
            for (size_t row = 0; row < profile.samples.stacks.len; row++)
                merger_add_row(&merger, row,
                               merger_stack(&merger, profile.samples.stacks.items[row]));
        }
        assert_true(profile_is_valid(&merger.profile));
        assert_int_equal(digest_samples(&merger.profile), digest);
    }
}

static void test_changed_pprof_gives_a_valid_run_or_an_error(void **state)
{
    size_t errors = 0;
    for (uint64_t number = 0; number < 2000; number++) {
        uint64_t seed = number << 32;
        CLEANUP(profile_deinit) struct profile profile;
        CLEANUP(context_deinit) struct context context = default_context;
        CLEANUP(output_discard) struct output output = {0};
        init_random_profile(&profile, &seed, 8);
        struct write_options options = {(enum pprof_variant)(number % 3), COMPRESS_NONE};
        assert_no_error(format_named("pprof")->write(&profile, &options, &output, &context));
        output.buffer.items[random_below(&seed, output.buffer.len)] = (char)random_number(&seed, 8);
        profile_deinit(&profile);
        struct error *err = read_bytes(buffer_str(&output.buffer), &PROFILE_NEEDS_EVERYTHING,
                                       &profile, &context.warnings);
        errors += err != NULL;
        error_free(err);
    }
    assert_in_range(errors, 200, 1800);
}

static void test_merging_adds_times_and_keeps_the_highest_peak(void **state)
{
    static const char *const keys[] = {META_WALL_TIME, META_CPU_TIME, META_PEAK_MEMORY};
    static const int64_t amounts[] = {2, 5, 3}, wanted[] = {10, 10, 5};
    CLEANUP(context_deinit) struct context context = default_context;
    CLEANUP(merger_deinit) struct merger merger;
    merger_init(&merger, true);
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile, &PROFILE_NEEDS_EVERYTHING);
        profile_add_metric(&profile, STR(METRIC_SAMPLES), STR(UNIT_COUNT));
        for (size_t key = 0; key < COUNT_OF(keys); key++)
            profile_set_number_metadata(&profile, str_of(keys[key]), amounts[i], STR(""));
        assert_no_error(merger_begin(&merger, &profile, NO_ID, &context.warnings));
    }
    for (size_t key = 0; key < COUNT_OF(keys); key++)
        assert_int_equal(profile_find_metadata(&merger.profile, str_of(keys[key]))->number,
                         wanted[key]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_chains_keep_every_event),
        cmocka_unit_test(test_merging_keeps_the_events_of_all),
        cmocka_unit_test(test_merging_adds_times_and_keeps_the_highest_peak),
        cmocka_unit_test(test_changed_pprof_gives_a_valid_run_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
