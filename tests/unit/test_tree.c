#include "unit.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/memory.h"
#include "views/tree.h"

static const struct tree_options EVERYTHING = {.max_depth = UINT32_MAX, .max_undrawn = SIZE_MAX};

struct fixture {
    struct stack_dict dict;
    struct vector vector;
    struct tree tree;
};

static void fixture_init(struct fixture *fixture, bool is_chart)
{
    *fixture = (struct fixture){.vector = {.is_chart = is_chart, .has_counts = true}};
    stack_dict_init(&fixture->dict);
}

static void fixture_deinit(struct fixture *fixture)
{
    tree_deinit(&fixture->tree);
    vector_deinit(&fixture->vector);
    stack_dict_deinit(&fixture->dict);
}

// Each letter of `frames` is a name.
static void add(struct fixture *fixture, const char *frames, int64_t value)
{
    uint32_t stack = EMPTY_STACK;
    for (; *frames; frames++)
        stack = stacks_push(&fixture->dict.stacks, stack,
                            stack_dict_add_name(&fixture->dict, (struct str){frames, 1}));
    struct vector_entry entry = {.stack = stack, .value.integer = value, .count = 1};
    assert_null(vector_add(&fixture->vector, entry));
}

// Each box but the root is "NAME DEPTH:START+TOTAL".
static void assert_layout(struct fixture *fixture, struct tree_options options,
                          const char *expected)
{
    tree_deinit(&fixture->tree);
    tree_build(&fixture->tree, &fixture->dict, &fixture->vector, &options);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC_EACH (box, &fixture->tree.boxes)
        if (box->depth)
            buffer_printf(&text, "%s%s%u:%g+%g", text.len ? " " : "",
                          stack_dict_name(&fixture->dict, box->name).ptr, box->depth, box->start,
                          value_as_float(box->total, fixture->tree.is_float));
    assert_string_equal(buffer_c_str(&text), expected);
}

static void siblings_follow_the_sort_order(void **state)
{
    (void)state;
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, false);
    add(&fixture, "mb", 1);
    add(&fixture, "mc", 4);
    add(&fixture, "m", 8);
    add(&fixture, "ma", 2);

    struct tree_options options = EVERYTHING;
    assert_layout(&fixture, options, "m1:0+15 a2:0+2 b2:2+1 c2:3+4");
    options.sort = SORT_VALUE;
    assert_layout(&fixture, options, "m1:0+15 c2:0+4 a2:4+2 b2:6+1");
    options.sort = SORT_TIME;
    assert_layout(&fixture, options, "m1:0+15 b2:0+1 c2:1+4 a2:5+2");

    for (uint32_t name = 1; name < stack_dict_name_count(&fixture.dict); name++)
        fixture.dict.origins.items[name].line = 10 - name;
    options.sort = SORT_LINE;
    assert_layout(&fixture, options, "m1:0+15 a2:0+2 c2:2+4 b2:6+1");
}

static void a_chart_merges_only_neighbours(void **state)
{
    (void)state;
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, true);
    add(&fixture, "mb", 1);
    add(&fixture, "mbc", 2);
    add(&fixture, "m", 4);
    add(&fixture, "ma", 8);
    add(&fixture, "mb", 16);
    assert_layout(&fixture, EVERYTHING, "m1:0+31 b2:0+3 c3:1+2 a2:7+8 b2:15+16");
}

static void what_is_left_out_is_counted(void **state)
{
    (void)state;
    CLEANUP(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, false);
    add(&fixture, "abcd", 10);
    add(&fixture, "axy", 2);
    add(&fixture, "an", -7);
    add(&fixture, "az", 0);
    assert_layout(&fixture, (struct tree_options){.min_value = 3, .max_depth = 2, .max_undrawn = 3},
                  "a1:0+12 b2:0+10");

    const struct tree *tree = &fixture.tree;
    assert_true(tree->narrow.count == 2 && tree->narrow.value == 2);
    assert_true(tree->deep.count == 2 && tree->deep.value == 10 && tree->full_depth == 4);
    assert_true(tree->negative.count == 1 && tree->negative.value == -7);
    assert_false(tree->lists_undrawn);
}

static uint64_t next_random(uint64_t *seed, uint64_t limit)
{
    return hash_integer(++*seed) % limit;
}

// What the entries have in the stacks that pass through `stack`, or else that hold `name`.
static double sum_slowly(const struct fixture *fixture, uint32_t stack, uint32_t name)
{
    const struct stack_node *nodes = fixture->dict.stacks.nodes.items;
    double sum = 0;
    VEC_EACH (entry, &fixture->vector.entries) {
        uint32_t at = entry->stack;
        while (at && at != stack && nodes[at].item != name)
            at = nodes[at].parent;
        sum += at ? (double)entry->value.integer : 0;
    }
    return sum;
}

static void check_box(const struct fixture *fixture, uint32_t id, struct box_sum sum)
{
    const struct tree *tree = &fixture->tree;
    const struct box *box = &tree->boxes.items[id];
    assert_true(sum.total == (double)box->total.integer && sum.self == (double)box->self.integer);
    if (id && !tree->is_chart)
        assert_true(sum.total == sum_slowly(fixture, box->stack, NO_ID));

    int64_t callees = 0;
    double edge = box->start;
    VEC_EACH (child, &tree->boxes) {
        if (child->parent != id)
            continue;
        assert_true(child > box && child->depth == box->depth + 1 && child->start >= edge);
        edge = child->start + (double)child->total.integer;
        callees += child->total.integer;
    }
    assert_true(edge <= box->start + sum.total);
    assert_int_equal(box->total.integer, box->self.integer + box->undrawn.integer + callees);

    double listed = 0;
    for (uint32_t i = 0; i < box->undrawn_count; i++) {
        const struct undrawn_box *undrawn = &tree->undrawn.items[box->first_undrawn + i];
        assert_true(undrawn->depth <= (i ? undrawn[-1].depth : box->depth) + 1);
        listed += undrawn->depth == box->depth + 1 ? undrawn->total : 0;
    }
    assert_true(!tree->lists_undrawn || listed == (double)box->undrawn.integer);
}

static void check_omissions(const struct fixture *fixture)
{
    const struct tree *tree = &fixture->tree;
    CLEANUP(tree_deinit) struct tree whole = {0};
    tree_build(&whole, &fixture->dict, &fixture->vector, &EVERYTHING);
    size_t omitted = whole.boxes.len - tree->boxes.len;
    assert_int_equal(tree->narrow.count + tree->deep.count, omitted);
    assert_true(!tree->lists_undrawn || tree->undrawn.len == omitted);
}

static void add_random_stack(struct fixture *fixture, uint64_t *seed)
{
    char frames[8] = {0};
    for (uint64_t i = 1 + next_random(seed, 7); i--;)
        frames[i] = (char)('a' + next_random(seed, 3));
    add(fixture, frames, (int64_t)next_random(seed, 20));
}

static void random_trees_agree_with_plain_sums(void **state)
{
    (void)state;
    uint64_t seed = 0;
    for (int round = 0; round < 200; round++) {
        CLEANUP(fixture_deinit) struct fixture fixture;
        fixture_init(&fixture, round % 2);
        for (uint64_t i = 1 + next_random(&seed, 60); i--;)
            add_random_stack(&fixture, &seed);
        struct tree_options options = {
            .sort = (enum sort_order)next_random(&seed, 4),
            .min_value = (double)next_random(&seed, 25),
            .max_depth = (uint32_t)next_random(&seed, 9),
            .max_undrawn = round % 4 < 2 ? SIZE_MAX : 3,
        };
        struct tree *tree = &fixture.tree;
        tree_build(tree, &fixture.dict, &fixture.vector, &options);

        assert_int_equal(tree->boxes.items[0].count, vector_total(&fixture.vector).count);
        check_omissions(&fixture);
        AUTO_FREE struct box_sum *sums = tree_sum(tree, &fixture.dict, &fixture.vector);
        for (uint32_t id = 0; id < tree->boxes.len; id++)
            check_box(&fixture, id, sums[id]);
        for (uint32_t name = 1; name < tree->shares.len; name++) {
            struct name_share share = tree->shares.items[name];
            assert_true(share.drawn + share.undrawn == sum_slowly(&fixture, NO_ID, name));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(siblings_follow_the_sort_order),
        cmocka_unit_test(a_chart_merges_only_neighbours),
        cmocka_unit_test(what_is_left_out_is_counted),
        cmocka_unit_test(random_trees_agree_with_plain_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
