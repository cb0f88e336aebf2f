// Simulates searches on unkind noise, and checks how often they name the right version, or a wrong
// one. The seeds are fixed. An argument multiplies the number of trials, and prints the rates.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "noise.h"
#include "stats/bisection.h"
#include "text/patch.h"
#include "unit.h"

enum { VERSIONS = 65, END_ROUNDS = 15, TRIALS = 1000 };

static unsigned effort = 1;

static size_t any_later_version(void)
{
    return 1 + splitmix64(&draws) % (VERSIONS - 1);
}

// Amounts are shares of the planted change.
struct world {
    double noise;    // of a run; a batch may meet up to twice as much, or half
    double stalls;   // the chance that a run costs up to 30 more
    double layout;   // each version's own small, lasting difference
    double mishaps;  // the chance that a whole batch of a judgement is off by the full change
    double breakage; // the chance that a version doesn't work
    double costs[VERSIONS];
    bool is_broken[VERSIONS];
    size_t rounds;
};

static double run(const struct world *world, size_t version, double noise)
{
    return world->costs[version] + noise * normal() +
           (uniform() < world->stalls ? 30 * uniform() : 0);
}

static struct error *measure(void *untyped, struct batch batch, difference_list *differences)
{
    struct world *world = untyped;
    assert_false(world->is_broken[batch.before]);
    double noise = world->noise * pow(2, 2 * uniform() - 1), speed = 0.85 + 0.3 * uniform();
    bool is_mishap = batch.purpose == BATCH_JUDGES && uniform() < world->mishaps;
    double bias = is_mishap ? (world->costs[batch.after] > 0.5 ? -1 : 1) : 0;
    for (unsigned i = 0; i < batch.rounds && !world->is_broken[batch.after]; i++, world->rounds++) {
        double before = run(world, batch.before, noise);
        VEC_PUSH(differences, speed * (run(world, batch.after, noise) - before) + bias);
    }
    return NULL;
}

// The search gets no help here.
static struct error *agree(void *untyped, struct batch first, unsigned count, bool *is_worse)
{
    *is_worse = true;
    return NULL;
}

static struct error *hear(void *untyped, size_t place, enum judgement judgement)
{
    return NULL;
}

static void plant(struct world *world, size_t version, double size)
{
    for (; version < VERSIONS; version++)
        world->costs[version] += size;
}

// As with a real search, there is none unless the ends clearly differ.
static struct bisection_result search(struct world *world)
{
    for (size_t version = 1; version + 1 < VERSIONS; version++) {
        world->costs[version] += world->layout * normal();
        world->is_broken[version] = uniform() < world->breakage;
    }
    CLEANUP(difference_list_deinit) difference_list ends = {0};
    struct rise rise;
    do {
        assert_null(
            measure(world, (struct batch){BATCH_CONFIRMS, 0, VERSIONS - 1, 0, END_ROUNDS}, &ends));
        rise = rise_of(&ends);
    } while (rise.size * sqrt((double)ends.len) < 4 * rise.noise);
    struct bisection_result result;
    assert_null(bisection_run((struct bisection){VERSIONS, rise},
                              (struct bisection_lab){measure, agree, hear, world}, &result));
    return result;
}

struct rates {
    double right, wrong, rounds;
};

static struct rates simulate(const char *name, struct world model)
{
    struct rates rates = {0};
    double trials = TRIALS * effort;
    draws = 1;
    for (unsigned trial = 0; trial < TRIALS * effort; trial++) {
        struct world world = model;
        size_t culprit = any_later_version();
        plant(&world, culprit, 1);
        struct bisection_result result = search(&world);
        rates.rounds += (double)world.rounds / trials;
        if (result.status != BISECTION_FOUND)
            continue;
        for (size_t version = result.proof.before + 1; version < result.proof.after; version++)
            assert_true(world.is_broken[version]);
        bool is_right = result.proof.before < culprit && culprit <= result.proof.after;
        *(is_right ? &rates.right : &rates.wrong) += 1 / trials;
    }
    if (effort > 1)
        printf("%s: right %.4f, wrong %.4f, %.0f rounds\n", name, rates.right, rates.wrong,
               rates.rounds);
    return rates;
}

static void a_clear_change_takes_few_rounds(void **state)
{
    struct rates rates = simulate("clear", (struct world){0.1});
    assert_true(rates.right > 0.999 && rates.rounds < 55);
}

static void unkind_noise_names_no_wrong_version(void **state)
{
    struct rates rates = simulate("unkind", (struct world){0.7, 0.04, 0.04, 0, 0.1});
    assert_true(rates.right > 0.97 && rates.wrong < 0.003);
    rates = simulate("drowned", (struct world){1.5, 0.04, 0.04, 0, 0.1});
    assert_true(rates.right > 0.9 && rates.wrong < 0.008);
}

static void the_search_goes_back_after_a_wrong_judgement(void **state)
{
    struct rates rates = simulate("mishaps", (struct world){0.2, 0, 0, 0.1});
    assert_true(rates.right > 0.97 && rates.wrong < 0.003);
}

static void the_rest_of_several_steps_is_placed(void **state)
{
    draws = 2;
    struct world world = {0.03};
    plant(&world, 10, 0.25);
    plant(&world, 30, 0.6);
    plant(&world, 50, 0.15);
    struct bisection_result result = search(&world);
    assert_int_equal(result.proof.after, 30);
    assert_float_equal(result.explained, 0.6, 0.1);
    assert_float_equal(result.earlier, 0.25, 0.1);
    assert_float_equal(result.later, 0.15, 0.1);
}

static void a_tiny_step_halfway_up_is_passed_over(void **state)
{
    draws = 3;
    struct world world = {0.005};
    plant(&world, 10, 0.4);
    plant(&world, 30, 0.1);
    plant(&world, 40, 0.1);
    plant(&world, 50, 0.4);
    size_t found = search(&world).proof.after;
    assert_true(found == 10 || found == 50);
}

static void a_slow_creep_has_no_culprit(void **state)
{
    draws = 4;
    struct world world = {0.05};
    for (size_t version = 1; version < VERSIONS; version++)
        plant(&world, version, 1.0 / VERSIONS);
    assert_int_equal(search(&world).status, BISECTION_UNCONFIRMED);
}

static void the_lines_of_a_method_are_picked_from_a_diff(void **state)
{
    struct str diff = STR("diff --git a.py a.py\n--- a.py\n+++ a.py\n@@ -7,9 +7,10 @@\n"
                          " class Shop:\n     def sell(self):\n         a()\n         b()\n"
                          "+        c()\n \n     def seller(self):\n         d()\n         e()\n"
                          "--- f()\n+        g()\n\\ No newline at end of file\n");
    CLEANUP(patch_lines_deinit) patch_line_list lines = {0};
    patch_select(diff, STR("Shop<a::b>.sell (a.py:8)"), &lines);
    assert_int_equal(lines.len, 5);
    assert_true(str_is(lines.items[2].text, "+        c()") && str_is(lines.items[2].file, "a.py"));
    assert_int_equal(lines.items[2].number, 11);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        effort = (unsigned)strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clear_change_takes_few_rounds),
        cmocka_unit_test(unkind_noise_names_no_wrong_version),
        cmocka_unit_test(the_search_goes_back_after_a_wrong_judgement),
        cmocka_unit_test(the_rest_of_several_steps_is_placed),
        cmocka_unit_test(a_tiny_step_halfway_up_is_passed_over),
        cmocka_unit_test(a_slow_creep_has_no_culprit),
        cmocka_unit_test(the_lines_of_a_method_are_picked_from_a_diff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
