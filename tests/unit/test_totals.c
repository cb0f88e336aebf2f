// Verdicts on runs that state their times, their memory and their rounds.
#include "compare/compare.h"
#include "profile/profile.h"
#include "render/verdict/write.h"
#include "unit.h"

enum { RUNS = 6 }; // a side

// By side, in milliseconds or megabytes.
struct runs {
    double wall[SIDE_COUNT], cpu[SIDE_COUNT], queue[SIDE_COUNT], memory[SIDE_COUNT];
    uint64_t experiments[SIDE_COUNT];
    int64_t first_rounds[SIDE_COUNT];
    bool is_in_batches, is_normalized;
};

struct comparison {
    struct run_set set;
    struct verdict verdict;
    struct buffer text;
};

static void comparison_deinit(struct comparison *comparison)
{
    verdict_deinit(&comparison->verdict);
    run_set_deinit(&comparison->set);
    buffer_deinit(&comparison->text);
}

// Each round is half a percent slower than the one before. New's come last first.
static void compare(struct comparison *comparison, struct runs runs)
{
    struct run_set *set = &comparison->set;
    run_set_init(set);
    uint32_t name = stack_dict_add_name(&set->dict, STR("main"));
    uint32_t stack = stacks_push(&set->dict.stacks, EMPTY_STACK, name);
    for (int64_t run = 0; run < 2 * RUNS; run++) {
        enum side side = run < RUNS ? SIDE_BASE : SIDE_NEW;
        int64_t round = runs.first_rounds[side] + (run < RUNS ? run : 2 * RUNS - 1 - run);
        double unit = 1e6 + 5e3 * (double)round;
        CLEANUP(vector_deinit) struct vector vector = {0};
        vector_describe(&vector, STR("cpu"), STR(UNIT_NANOSECONDS));
        struct vector_entry entry = {stack, .value.integer = llround(runs.cpu[side] * unit)};
        assert_null(vector_add(&vector, entry));
        struct run_summary summary = {
            {runs.wall[side] * unit, runs.cpu[side] * unit, runs.memory[side] * unit},
            .has_queue_time = runs.queue[side] > 0,
            .queue_ns = runs.queue[side] * unit,
            .is_interleaved = !runs.is_in_batches,
            .experiment = runs.experiments[side],
            .round = round,
        };
        assert_null(run_set_add(set, side, &vector, summary));
    }
    struct compare_options options = {.alpha = 0.05, .is_normalized = runs.is_normalized};
    assert_null(compare_runs(set, &options, &comparison->verdict));
    verdict_print_markdown(&comparison->verdict, &comparison->text);
}

static void verdicts_say_what_the_figures_show(void **state)
{
    static const struct {
        struct runs runs;
        enum outcome outcome;
        const char *said, *unsaid;
    } cases[] = {
        {{{900, 900}, {500, 500}}, OUTCOME_UNCHANGED, "wall time: 911 ms", "memory"},
        {{{900, 990}, {500, 500}}, OUTCOME_SLOWER, "the change is in waiting", "queue"},
        {{{900, 900}, {500, 600}}, OUTCOME_SLOWER, "new is 20.0% slower in `cpu`", "waiting"},
        {{{900, 600}, {500, 600}}, OUTCOME_MIXED, "33.3% faster in wall time", "waiting"},
        {{{900, 800}, {500, 400}}, OUTCOME_FASTER, "new is 11.1% faster", "waiting"},
        {{{100, 150}, {0, 0}}, OUTCOME_SLOWER, "only wall time was compared", "waiting"},
        {{{100, 100}, {0, 3}}, OUTCOME_UNCHANGED, "no change found", "waiting"},
        {{{1500, 2625}, {100, 175}}, OUTCOME_SLOWER, "new is 75.0% slower", "waiting"},
        {{{250, 500}, {500, 500}}, OUTCOME_SLOWER, "in how much runs at once", "waiting"},
        // One batch was recorded on a busy machine.
        {{{510, 1500}, {500, 500}, {10, 1000}, .is_in_batches = true},
         OUTCOME_UNCHANGED,
         "Wall time leaves out waiting for a CPU",
         "slower"},
        // Under the same load, one side gets a CPU less often.
        {{{510, 1500}, {500, 500}, {10, 1000}}, OUTCOME_SLOWER, "one side waited more", "leaves"},
        {{{1000, 1100}, {500, 550}, {500, 550}}, OUTCOME_SLOWER, "506 ms → 557 ms", "includes"},
        {{{900, 900}, {500, 500}, .memory = {2, 16}},
         OUTCOME_UNCHANGED,
         "### new needs 700% more memory at its peak",
         "no change found"},
        {{{900, 800}, {500, 400}, .memory = {2, 3}},
         OUTCOME_FASTER,
         "); it needs 50.0% more memory",
         "no change"},
        {{{100, 245}, {100, 245}, .is_normalized = true}, OUTCOME_UNCHANGED, "+145%", "borderline"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(comparison_deinit) struct comparison comparison = {0};
        compare(&comparison, cases[i].runs);
        const char *text = buffer_c_str(&comparison.text);
        if (comparison.verdict.outcome != cases[i].outcome || !strstr(text, cases[i].said) ||
            strstr(text, cases[i].unsaid))
            fail_msg("case %zu:\n%s", i, text);
    }
}

static void runs_are_paired_by_their_rounds(void **state)
{
    static const struct {
        uint64_t experiments[SIDE_COUNT];
        int64_t first_rounds[SIDE_COUNT];
        size_t pairs;
        bool is_interleaved, finds_change;
    } cases[] = {
        {{7, 7}, {1, 1}, 6, true, true},
        {{7, 7}, {1, 2}, 5, true, true},   // each side lacks a run
        {{7, 7}, {5, 1}, 0, true, false},  // too few rounds are whole
        {{7, 8}, {1, 1}, 0, false, false}, // two experiments
        {{7, 0}, {1, 1}, 0, false, false},
        {{0, 0}, {1, 1}, 6, true, false}, // by their order, as from release 0.1.0
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct runs runs = {{1000, 1010}, {1000, 1010}};
        memcpy(runs.experiments, cases[i].experiments, sizeof runs.experiments);
        memcpy(runs.first_rounds, cases[i].first_rounds, sizeof runs.first_rounds);
        CLEANUP(comparison_deinit) struct comparison comparison = {0};
        compare(&comparison, runs);
        const struct verdict *verdict = &comparison.verdict;
        assert_int_equal(comparison.set.design.pairs, cases[i].pairs);
        assert_int_equal(verdict->is_interleaved, cases[i].is_interleaved);
        assert_int_equal(verdict->outcome == OUTCOME_SLOWER, cases[i].finds_change);
        if (cases[i].finds_change)
            assert_true(fabs(verdict->total.delta / verdict->total.before - 0.01) < 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_say_what_the_figures_show),
        cmocka_unit_test(runs_are_paired_by_their_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
