// The profiler here is a line of shell, so these tests need no permission to sample.

#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "experiment/experiment.h"
#include "io/temp_dir.h"
#include "load/vectors.h"
#include "unit.h"

static const struct record_options stacks_only = {.collected = COLLECT_STACKS};

static char *folder;
static struct context context;
static struct experiment_plan plan;
static struct experiment experiment;
static struct buffer steps;   // the variants' names, in the order of their runs
static size_t interrupted_at; // the step at which to raise a signal, or 0

static void note_step(const struct experiment_step *step)
{
    buffer_add_text(&steps, !strcmp(step->kind, "warm-up") ? "w" : step->variant);
    if (steps.len == interrupted_at)
        assert_int_equal(raise(SIGTERM), 0);
}

static int set_up(void **state)
{
    context = default_context;
    steps = (struct buffer){0};
    interrupted_at = 0;
    assert_null(temp_dir_new(&folder));
    plan = (struct experiment_plan){
        .runner = {.profiler = "{cmd} && echo 'main;work 5' > {out}", .captures_output = true},
        .folder = folder,
        .on_step = note_step,
    };
    return setenv("FOLDER", folder, true);
}

static int tear_down(void **state)
{
    experiment_close(&experiment);
    context_deinit(&context);
    buffer_deinit(&steps);
    temp_dir_free(&folder);
    return 0;
}

// Returns the kind of the error, or -1 without one.
static int run_commands(const char *const *texts, size_t count)
{
    static const char *const names[] = {"a", "b", "c"};
    assert_null(experiment_open(&experiment, &plan, &context));
    assert_null(experiment_add_commands(&experiment, texts, names, count,
                                        (struct record_request){.options = &stacks_only}));
    struct error *err = experiment_run(&experiment);
    int kind = err ? (int)err->kind : -1;
    error_free(err);
    return kind;
}

static bool exists(const char *name)
{
    AUTO_FREE char *path = memory_printf("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

static void variants_take_turns_to_go_first(void **state)
{
    plan.rounds = 6;
    plan.warmups = 1;
    assert_int_equal(run_commands((const char *[]){"true", "true", "true"}, 3), -1);
    assert_int_equal(steps.len, 21);
    assert_memory_equal(steps.items, "www", 3);
    unsigned leads[3] = {0};
    for (const char *round = steps.items + 3; round < steps.items + steps.len; round += 3) {
        assert_true(round[0] != round[1] && round[1] != round[2] && round[0] != round[2]);
        leads[round[0] - 'a']++;
    }
    assert_true(leads[0] == 2 && leads[1] == 2 && leads[2] == 2);

    CLEANUP(aggregate_deinit) struct aggregate sum = {0};
    assert_null(load_aggregate(&experiment.variants.items[2].runs, &(struct load_options){0}, &sum,
                               &context));
    assert_int_equal(vector_total(&sum.vector).value.integer, 6 * 5);
}

static void every_run_is_prepared_and_earlier_ones_are_kept(void **state)
{
    plan.rounds = 2;
    plan.warmups = 1;
    plan.runner.prepare = "touch \"$FOLDER/ready\"";
    const char *text = "rm \"$FOLDER/ready\"";
    assert_int_equal(run_commands(&text, 1), -1);
    experiment_close(&experiment);
    plan.rounds = 1;
    assert_int_equal(run_commands(&text, 1), -1);
    assert_true(exists("a/run-01.scorch") && exists("a/old/run-02.scorch"));
    assert_false(exists("a/run-02.scorch"));
}

static void an_interrupt_keeps_only_whole_rounds(void **state)
{
    plan.rounds = 3;
    interrupted_at = 4;
    assert_int_equal(run_commands((const char *[]){"true", "true"}, 2), ERROR_INTERRUPTED);
    assert_int_equal(experiment.rounds_done, 1);
    assert_true(exists("a/run-01.scorch") && exists("b/run-01.scorch"));
    assert_false(exists("a/run-02.scorch") || exists("b/run-02.scorch"));
}

static void a_failure_keeps_its_status_and_output(void **state)
{
    plan.rounds = 2;
    assert_int_equal(run_commands((const char *[]){"true", "echo broken; exit 7"}, 2),
                     ERROR_COMMAND_FAILED);
    assert_int_equal(experiment.runner.outcome.command.status, 7);
    CLEANUP(buffer_deinit) struct buffer output = {0};
    assert_false(runner_read_output(&experiment.runner, &output));
    assert_string_equal(buffer_c_str(&output), "broken\n");
    assert_false(exists("a/run-01.scorch"));
}

static void a_profiler_that_fails_without_a_sample_is_tried_again(void **state)
{
    plan.rounds = 1;
    const char *text = "test -e \"$FOLDER/tried\" || ! touch \"$FOLDER/tried\"";
    assert_int_equal(run_commands(&text, 1), -1);
    assert_int_equal(context.warnings.list.len, 1);
    assert_non_null(strstr(context.warnings.list.items[0].message, "that run was repeated"));
}

static void the_profilers_file_is_read_under_the_contexts_limits(void **state)
{
    plan.rounds = 1;
    struct limits limits = default_limits;
    limits.max[LIMIT_DEPTH] = 1;
    context.limits = &limits;
    assert_int_equal(run_commands((const char *[]){"true"}, 1), ERROR_COMMAND_FAILED);
    limits.max[LIMIT_DEPTH] = 2;
    experiment_close(&experiment);
    assert_int_equal(run_commands((const char *[]){"true"}, 1), -1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    child_launch_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        TEST(variants_take_turns_to_go_first),
        TEST(every_run_is_prepared_and_earlier_ones_are_kept),
        TEST(an_interrupt_keeps_only_whole_rounds),
        TEST(a_failure_keeps_its_status_and_output),
        TEST(a_profiler_that_fails_without_a_sample_is_tried_again),
        TEST(the_profilers_file_is_read_under_the_contexts_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
