// The laws of the algebra, on seeded random profiles, through the expression language.
#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "query/expression.h"
#include "query/vector.h"
#include "unit.h"

enum { SEEDS = 200, STACKS = 12 };

// Sparse and signed. Odd seeds give fractions.
static struct binding random_binding(const char *name, uint64_t seed)
{
    struct binding binding = {str_of(name), 1, {.is_float = seed % 2}};
    for (uint32_t stack = 1; stack <= STACKS; stack++) {
        uint64_t bits = hash_integer(hash_integer(seed << 8 | (uint8_t)name[0]) + stack);
        struct vector_entry entry = {stack, .value.integer = (int64_t)(bits >> 8 & 0x7ff) - 500};
        if (binding.sum.is_float)
            entry.value.floating = (double)entry.value.integer / 7;
        if (bits % 3)
            assert_null(vector_add(&binding.sum, entry));
    }
    return binding;
}

static double evaluate(const char *text, uint64_t seed)
{
    struct binding bindings[] = {random_binding("x", seed), random_binding("y", seed / 2),
                                 random_binding("z", seed)};
    struct expression expression = {str_of(text), bindings, COUNT_OF(bindings)};
    CLEANUP(operand_deinit) struct operand result = {0};
    assert_null(expression_evaluate(&expression, &result));
    assert_false(result.is_profile);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        vector_deinit(&bindings[i].sum);
    return (double)result.number;
}

static void assert_always_between(const char *text, double low, double high)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        double value = evaluate(text, seed);
        if (!(value >= low - 1e-9 && value <= high + 1e-9))
            fail_msg("%s is %g with seed %d", text, value, (int)seed);
    }
}

static void assert_same_profile(const char *left, const char *right)
{
    AUTO_FREE char *text = memory_printf("distance(%s, %s)", left, right);
    assert_always_between(text, 0, 0);
}

static void profiles_form_a_vector_space(void **state)
{
    assert_same_profile("x + y", "y + x");
    assert_same_profile("(x + y) + z", "x + (y + z)");
    assert_same_profile("x + 0 * y", "x");
    assert_same_profile("x - y", "x + -y");
    assert_same_profile("2.5 * (x + y)", "2.5 * x + y * 2.5");
    assert_same_profile("(3 + 0.5) * x", "3 * x + x / 2");
    assert_same_profile("3 * (x / 7)", "(3 / 7) * x");
    assert_same_profile("x + x + x", "3 * x");
}

static void a_profile_is_its_positive_part_less_its_negative_part(void **state)
{
    assert_same_profile("pos(x - y) - neg(x - y)", "x - y");
    assert_same_profile("neg(x)", "pos(-x)");
    assert_same_profile("pos(pos(x))", "pos(x)");
    assert_always_between("norm(neg(neg(x)))", 0, 0);
    assert_always_between("norm(pos(x)) + norm(neg(x)) - norm(x)", 0, 0);
}

static void distance_is_a_metric(void **state)
{
    assert_always_between("distance(x, x)", 0, 0);
    assert_always_between("distance(x, y)", 1, INFINITY);
    assert_always_between("distance(x, y) - distance(y, x)", 0, 0);
    assert_always_between("distance(x, y) + distance(y, z) - distance(x, z)", 0, INFINITY);
    assert_always_between("distance(x + z, y + z) - norm(x - y)", 0, 0);
    assert_always_between("norm(-1.5 * x) - 1.5 * norm(x)", 0, 0);
}

static void similarity_lies_between_zero_and_one(void **state)
{
    assert_always_between("similarity(x, y)", 0, 1);
    assert_always_between("similarity(x, x)", 1, 1);
    assert_always_between("similarity(x, 3 * x)", 0.5, 0.5);
    assert_always_between("similarity(pos(x), neg(x))", 0, 0);
    assert_always_between("similarity(4 * x, 4 * y) - similarity(y, x)", 0, 0);
}

static void a_product_too_large_to_be_whole_becomes_real(void **state)
{
    CLEANUP(vector_deinit) struct vector vector = {0};
    assert_null(vector_add(&vector, (struct vector_entry){1, .value.integer = INT64_MAX / 2}));
    assert_null(vector_scale(&vector, -2, 1));
    assert_false(vector.is_float);
    assert_null(vector_scale(&vector, 2, 1));
    assert_true(vector.is_float && vector.entries.items[0].value.floating == -0x1p64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(profiles_form_a_vector_space),
        cmocka_unit_test(a_profile_is_its_positive_part_less_its_negative_part),
        cmocka_unit_test(distance_is_a_metric),
        cmocka_unit_test(similarity_lies_between_zero_and_one),
        cmocka_unit_test(a_product_too_large_to_be_whole_becomes_real),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
