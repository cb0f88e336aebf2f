// Searches simulated histories whose truth is known, under unkind noise, and checks how often the
// search is wrong. The seeds are fixed. An argument multiplies the number of trials.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "noise.h"
#include "stats/steps.h"
#include "unit.h"

enum { MAX_POINTS = 300, MAX_RUNS = 3 * MAX_POINTS, ALARM_TRIALS = 150, POWER_TRIALS = 40 };

static unsigned effort = 1;

// Student's t with three degrees of freedom.
static double heavy_tailed(void)
{
    double a = normal(), b = normal(), c = normal();
    return normal() / sqrt((a * a + b * b + c * c) / 3);
}

// Amounts of noise are standard deviations, as shares.
struct scenario {
    const char *name;
    size_t points, runs; // the second for each point
    double noise;        // of each run
    double mood;         // which the runs of a point share
    double memory;       // the correlation between neighbours' moods
    double wave;         // a slow drift to and fro, over 16 to 48 points
    double stalls;       // the chance that a run takes 1.2 to 3 times as long
    bool has_heavy_tails;
    size_t pool;       // machines of different speeds, of which each point gets one at random
    bool has_move;     // to a slower machine, in the middle
    double resolution; // that values are rounded to
};

static const struct scenario scenarios[] = {
    {"quiet", 40, 3, 0.01},
    {"quiet, one run", 40, 1, 0.01},
    {"short", 8, 3, 0.01, 0.005},
    {"short, one run", 8, 1, 0.01},
    {"long", 300, 3, 0.01, 0.005, 0.5},
    {"heavy tails", 40, 3, 0.007, .has_heavy_tails = true},
    {"heavy tails, one run", 40, 1, 0.007, .has_heavy_tails = true},
    {"stalls", 40, 3, 0.01, .stalls = 0.05},
    // A stall in the newest point's only run looks like a step to anyone, so these must be rarer.
    {"stalls, one run", 40, 1, 0.01, .stalls = 0.03},
    {"moods", 40, 3, 0.003, 0.01},
    {"moods with heavy tails", 40, 3, 0.003, 0.007, .has_heavy_tails = true},
    {"lasting moods", 40, 3, 0.005, 0.01, 0.7},
    {"lasting moods, one run", 40, 1, 0.005, 0.01, 0.7},
    {"very lasting moods", 100, 3, 0.005, 0.01, 0.9},
    {"drift", 100, 3, 0.01, .wave = 0.01},
    {"drift, one run", 100, 1, 0.01, .wave = 0.01},
    {"a pool of machines", 60, 3, 0.01, 0.005, .pool = 4},
    {"a move", 40, 3, 0.01, 0.005, .has_move = true},
    {"rounded", 40, 1, 0.004, .resolution = 10},
};

struct simulated {
    struct curve_place places[MAX_RUNS];
    double values[MAX_RUNS];
    struct step_search search;
};

static void simulate(struct simulated *history, const struct scenario *scenario)
{
    double (*draw)(void) = scenario->has_heavy_tails ? heavy_tailed : normal;
    double mood = draw(), phase = 2 * M_PI * uniform(), period = 16 + 32 * uniform();
    size_t count = 0;
    for (uint32_t point = 0; point < scenario->points; point++) {
        mood = scenario->memory * mood + sqrt(1 - pow(scenario->memory, 2)) * draw();
        uint32_t machine = (uint32_t)(uniform() * (double)scenario->pool) +
                           (scenario->has_move && point >= scenario->points / 3);
        double level =
            1000 * (1 + 0.3 * machine) *
            exp(scenario->mood * mood + scenario->wave * sin(phase + 2 * M_PI * point / period));
        for (size_t run = 0; run < scenario->runs; run++, count++) {
            double value = level * exp(scenario->noise * draw());
            value *= uniform() < scenario->stalls ? 1.2 + 1.8 * uniform() : 1;
            history->places[count] = (struct curve_place){point, machine};
            history->values[count] =
                scenario->resolution > 0
                    ? round(value / scenario->resolution) * scenario->resolution
                    : value;
        }
    }
    history->search = (struct step_search){
        {count, history->places, history->values, scenario->pool + 2, SCALE_LOG, 0.1},
        .alpha = 0.05,
        .least_share = 0.005};
}

static void scale(struct simulated *history, size_t from, size_t to, double factor)
{
    for (size_t run = 0; run < history->search.runs.count; run++)
        if (history->places[run].point >= from && history->places[run].point < to)
            history->values[run] *= factor;
}

static struct course find(const struct simulated *history)
{
    struct course course = {0};
    course_find(&course, &history->search, NULL);
    return course;
}

// Returns whether the share is within its bounds, which allow for the luck of so few trials.
static bool report(const char *what, const char *scenario, unsigned count, unsigned trials,
                   double least, double most)
{
    double share = (double)count / trials, bound = least > 0 ? least : most;
    double luck = 2 * sqrt(bound * (1 - bound) / trials);
    bool holds = share >= least - luck && share <= most + luck;
    if (!holds || effort > 1)
        printf("%-16s %-26s %5.1f%%%s\n", what, scenario, 100 * share, holds ? "" : " WRONG");
    return holds;
}

#define EACH_SCENARIO(scenario)                                                                   \
    for (const struct scenario *scenario = scenarios; scenario < scenarios + COUNT_OF(scenarios); \
         scenario++)

static void flat_histories_rarely_show_anything(void **state)
{
    bool holds = true;
    static struct simulated history;
    EACH_SCENARIO(scenario)
    {
        unsigned trials = ALARM_TRIALS * effort, alarms = 0;
        draws = 1;
        for (unsigned trial = 0; trial < trials; trial++) {
            simulate(&history, scenario);
            CLEANUP(course_deinit) struct course course = find(&history);
            alarms += course.steps.len || course.has_creep;
        }
        holds &= report("false alarms", scenario->name, alarms, trials, 0, 0.05);
    }
    assert_true(holds);
}

static void a_step_is_placed_and_sized(void **state)
{
    bool holds = true;
    static struct simulated history;
    EACH_SCENARIO(scenario)
    {
        unsigned trials = POWER_TRIALS * effort, placed = 0, covered = 0;
        double factor = scenario->points < 10 ? 1.15 : 1.07;
        draws = 2;
        for (unsigned trial = 0; trial < trials; trial++) {
            simulate(&history, scenario);
            size_t at = scenario->points / 2 + (size_t)(uniform() * (double)scenario->points / 4);
            scale(&history, at, MAX_POINTS, factor);
            CLEANUP(course_deinit) struct course course = find(&history);
            VEC_EACH (step, &course.steps) {
                if (labs((long)step->point - (long)at) > 1)
                    continue;
                double truth = (factor - 1) * step->estimate.before;
                covered += step->estimate.low <= truth && truth <= step->estimate.high;
                placed++;
                break;
            }
        }
        holds &= report("steps placed", scenario->name, placed, trials, 0.9, 1);
        holds &= report("sizes covered", scenario->name, covered, MAX(placed, 1), 0.85, 1);
    }
    assert_true(holds);
}

static void a_large_step_at_the_newest_point_is_found(void **state)
{
    bool holds = true;
    static struct simulated history;
    EACH_SCENARIO(scenario)
    {
        // One stalled run can't be told from a step.
        if (scenario->stalls > 0 && scenario->runs == 1)
            continue;
        unsigned trials = POWER_TRIALS * effort, found = 0;
        draws = 3;
        for (unsigned trial = 0; trial < trials; trial++) {
            simulate(&history, scenario);
            scale(&history, scenario->points - 1, MAX_POINTS, 1.2);
            CLEANUP(course_deinit) struct course course = find(&history);
            found += course.steps.len && VEC_LAST(&course.steps).point + 1 == scenario->points;
        }
        holds &= report("newest found", scenario->name, found, trials, 0.9, 1);
    }
    assert_true(holds);
}

static void a_spike_is_no_step(void **state)
{
    bool holds = true;
    static struct simulated history;
    EACH_SCENARIO(scenario)
    {
        unsigned trials = POWER_TRIALS * effort, alarms = 0;
        draws = 4;
        for (unsigned trial = 0; trial < trials; trial++) {
            simulate(&history, scenario);
            size_t at = scenario->points / 2;
            scale(&history, at, at + 1 + trial % LONGEST_SPIKE, 1.02 + 0.5 * pow(uniform(), 2));
            CLEANUP(course_deinit) struct course course = find(&history);
            alarms += course.steps.len > 0;
        }
        holds &= report("spikes as steps", scenario->name, alarms, trials, 0, 0.05);
    }
    assert_true(holds);
}

static void creep_is_not_taken_for_steps(void **state)
{
    bool holds = true;
    static struct simulated history;
    EACH_SCENARIO(scenario)
    {
        if (scenario->points < 40)
            continue;
        unsigned trials = POWER_TRIALS * effort, found = 0;
        draws = 5;
        for (unsigned trial = 0; trial < trials; trial++) {
            simulate(&history, scenario);
            for (size_t point = 0; point < scenario->points; point++)
                scale(&history, point, point + 1,
                      pow(1.15, (double)point / (double)scenario->points));
            CLEANUP(course_deinit) struct course course = find(&history);
            found += course.has_creep && !course.steps.len &&
                     fabs(course.creep.estimate.delta / course.creep.estimate.before - 0.15) < 0.06;
        }
        holds &= report("creep found", scenario->name, found, trials, 0.85, 1);
    }
    assert_true(holds);
}

static void exact_values_give_exact_steps(void **state)
{
    static struct simulated history;
    for (size_t runs = 1; runs <= 3; runs++) {
        simulate(&history, &(struct scenario){"exact", 30, runs});
        scale(&history, 5, MAX_POINTS, 1.01);
        scale(&history, 12, 13, 3);
        scale(&history, 20, MAX_POINTS, 2);
        scale(&history, 21, MAX_POINTS, 1.5);
        scale(&history, 25, MAX_POINTS, 1.002); // too small to matter
        scale(&history, 29, MAX_POINTS, 0.5);
        CLEANUP(course_deinit) struct course course = find(&history);
        const uint32_t points[] = {5, 20, 21, 29};
        const double factors[] = {1.01, 2, 1.5, 0.5};
        assert_int_equal(course.steps.len, COUNT_OF(points));
        for (size_t i = 0; i < COUNT_OF(points); i++) {
            const struct level_change *step = &course.steps.items[i];
            assert_int_equal(step->point, points[i]);
            assert_true(fabs(step->estimate.after / step->estimate.before - factors[i]) < 0.003);
        }
        assert_int_equal(course.spikes.len, 1);
        assert_int_equal(course.spikes.items[0], 12);
        assert_false(course.has_creep);
    }
}

// Whatever the length, the gaps and the scale, all places must be real ones, and in order.
static void any_history_gives_a_valid_course(void **state)
{
    static struct simulated history;
    draws = 6;
    for (unsigned trial = 0; trial < 1000 * effort; trial++) {
        struct scenario scenario = {"any",         1 + splitmix64(&draws) % 24,
                                    1 + trial % 3, 0.02 * (trial % 2),
                                    .stalls = 0.1, .pool = splitmix64(&draws) % 9};
        simulate(&history, &scenario);
        history.search.runs.scale = (enum scale)(splitmix64(&draws) % 3);
        for (int i = 0; i < 3; i++)
            scale(&history, splitmix64(&draws) % scenario.points, MAX_POINTS, 0.1 + 3 * uniform());
        double gaps = pow(uniform(), 3);
        for (size_t run = 0; run < history.search.runs.count; run++)
            history.values[run] = uniform() < gaps ? NAN : history.values[run];
        CLEANUP(course_deinit) struct course course = find(&history);
        uint32_t previous = 0;
        VEC_EACH (step, &course.steps) {
            assert_true(previous < step->point && step->latest < scenario.points);
            assert_true(step->earliest <= step->point && step->point <= step->latest);
            assert_true(isfinite(step->estimate.delta) && step->estimate.p <= 0.05);
            previous = step->point;
        }
    }
}

int main(int argc, char **argv)
{
    effort = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat_histories_rarely_show_anything),
        cmocka_unit_test(a_step_is_placed_and_sized),
        cmocka_unit_test(a_large_step_at_the_newest_point_is_found),
        cmocka_unit_test(a_spike_is_no_step),
        cmocka_unit_test(creep_is_not_taken_for_steps),
        cmocka_unit_test(exact_values_give_exact_steps),
        cmocka_unit_test(any_history_gives_a_valid_course),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
