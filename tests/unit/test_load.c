#include <stdio.h>

#include "base/memory.h"
#include "io/temp_dir.h"
#include "load/vectors.h"
#include "unit.h"

#define TWO_EVENTS                               \
    "app 1 1.0: 10 cycles:\n\t1 main (/app)\n\n" \
    "app 1 2.0: 20 instructions:\n\t1 main (/app)\n\n"

static char *folder;
static struct source_list sides[SIDE_COUNT];
static struct load_options options;
static struct context context;

static int set_up(void **state)
{
    memset(sides, 0, sizeof sides);
    options = (struct load_options){0};
    context = default_context;
    context.threads = 2;
    return temp_dir_new(&folder) != NULL;
}

static int tear_down(void **state)
{
    source_list_deinit(&sides[SIDE_BASE]);
    source_list_deinit(&sides[SIDE_NEW]);
    view_deinit(&options.view);
    context_deinit(&context);
    temp_dir_free(&folder);
    return 0;
}

static void add_file(enum side side, const char *name, const char *text)
{
    AUTO_FREE char *path = memory_printf("%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
    source_list_add_path(&sides[side], path);
}

static void focus_on(const char *text)
{
    struct pattern *pattern;
    assert_null(pattern_new(str_of(text), &pattern));
    VEC_PUSH(&options.view.focus, pattern);
}

static void assert_error(struct error *err, enum error_kind kind, const char *words)
{
    assert_true(error_is(err, kind));
    if (!strstr(err->message, words))
        fail_msg("%s", err->message);
    error_free(err);
}

static size_t count_warnings(const char *words)
{
    size_t count = 0;
    VEC_EACH (warning, &context.warnings.list)
        count += strstr(warning->message, words) != NULL;
    return count;
}

static void a_folder_gives_its_profiles_in_natural_order(void **state)
{
    add_file(SIDE_BASE, "run-10", "a 1\n");
    add_file(SIDE_BASE, "run-9", "a 1\n");
    add_file(SIDE_BASE, ".hidden", "a 1\n");
    add_file(SIDE_BASE, "notes", "Nothing but words.\n");
    struct source_list *found = &sides[SIDE_NEW];
    assert_null(source_list_find(found, (const char *[]){folder}, 1, NULL, &context.warnings));
    assert_int_equal(found->list.len, 2);
    assert_string_equal(strrchr(found->list.items[0]->name, '/'), "/run-9");
    assert_int_equal(count_warnings("skipped 1 file in no known format, such as notes"), 1);
    assert_error(source_list_find(found, (const char *[]){"-", "-"}, 2, NULL, &context.warnings),
                 ERROR_OTHER, "only once");
}

static void an_aggregate_is_the_sum_of_its_sources(void **state)
{
    add_file(SIDE_BASE, "one", "a;b 1\na;c 2\n");
    add_file(SIDE_BASE, "two", "a;b 40\n");
    CLEANUP(aggregate_deinit) struct aggregate sum = {0};
    assert_null(load_aggregate(sides, &options, &sum, &context));
    assert_int_equal(sum.vector.entries.len, 2);
    assert_int_equal(sum.vector.entries.items[0].value.integer, 41);
    assert_false(sum.has_before);
}

static void a_differential_profile_keeps_both_values(void **state)
{
    add_file(SIDE_BASE, "changes", "a;b 1 5\na;c 2 0\n");
    CLEANUP(aggregate_deinit) struct aggregate sum = {0};
    assert_null(load_aggregate(sides, &options, &sum, &context));
    assert_true(sum.has_before);
    assert_int_equal(sum.vector.entries.len, 2);
    assert_int_equal(vector_total(&sum.before).value.integer, 3);
    assert_int_equal(vector_total(&sum.vector).value.integer, 5);
}

static void other_events_are_noted_once(void **state)
{
    add_file(SIDE_BASE, "one", TWO_EVENTS);
    add_file(SIDE_BASE, "two", TWO_EVENTS);
    add_file(SIDE_NEW, "three", TWO_EVENTS);
    CLEANUP(aggregate_deinit) struct aggregate sum = {0};
    assert_null(load_aggregate(sides, &options, &sum, &context));
    assert_int_equal(count_warnings("leaving out instructions"), 1);
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    assert_null(load_runs(sides, &options, &runs, NULL, &context));
    assert_int_equal(count_warnings("leaving out instructions"), 2);
}

enum { WAYS_TO_LOAD = 4 };

static struct error *load_in_some_way(int way)
{
    CLEANUP(aggregate_deinit) struct aggregate sum = {0};
    CLEANUP(merger_deinit) struct merger merger = {0};
    CLEANUP(report_inputs_deinit) struct report_inputs report = {0};
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    switch (way) {
    case 0:
        return load_aggregate(sides, &options, &sum, &context);
    case 1:
        return load_merged(sides, &options, FILTER_AS_IS, &merger, &context);
    case 2:
        return load_report_inputs(sides, &options, &report, &context);
    default:
        return load_runs(sides, &options, &runs, NULL, &context);
    }
}

static void the_view_may_empty_some_sources_but_not_all(void **state)
{
    add_file(SIDE_BASE, "one", "a;b 1\n");
    add_file(SIDE_BASE, "two", "a;c 1\n");
    add_file(SIDE_NEW, "three", "a;b 1\n");
    focus_on("c");
    for (int way = 0; way < WAYS_TO_LOAD; way++)
        assert_null(load_in_some_way(way));
    focus_on("b");
    for (int way = 0; way < WAYS_TO_LOAD; way++)
        assert_error(load_in_some_way(way), ERROR_NO_SAMPLES,
                     "/one and the rest: no samples are left: none passes the filters");
}

static void a_run_for_a_test_needs_samples_or_a_wall_time(void **state)
{
    add_file(SIDE_BASE, "one", "a;b 1\n");
    add_file(SIDE_NEW, "two", "a;c 1\n");
    focus_on("b");
    options.accepts_wall_time_alone = true;
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    assert_error(load_runs(sides, &options, &runs, NULL, &context), ERROR_NO_SAMPLES,
                 "/two: no samples are left");
}

static void the_limits_come_from_the_context(void **state)
{
    add_file(SIDE_BASE, "deep", "a;b;c;d 1\n");
    struct limits limits = default_limits;
    limits.max[LIMIT_DEPTH] = 3;
    context.limits = &limits;
    for (int way = 0; way < WAYS_TO_LOAD; way++)
        assert_error(load_in_some_way(way), ERROR_LIMIT, "/deep");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_folder_gives_its_profiles_in_natural_order),
        TEST(an_aggregate_is_the_sum_of_its_sources),
        TEST(a_differential_profile_keeps_both_values),
        TEST(other_events_are_noted_once),
        TEST(the_view_may_empty_some_sources_but_not_all),
        TEST(a_run_for_a_test_needs_samples_or_a_wall_time),
        TEST(the_limits_come_from_the_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
