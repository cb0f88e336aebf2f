#include "render/source/pairs.h"

size_t paths_common_end(struct str first, struct str second)
{
    size_t count = 0;
    for (; first.len && second.len; count++) {
        struct str part = str_base_name(first);
        if (!str_equal(part, str_base_name(second)))
            break;
        first.len -= MIN(part.len + 1, first.len);
        second.len -= MIN(part.len + 1, second.len);
    }
    return count;
}

struct str function_pair_name(const struct function_pairs *pairs, struct function_pair pair,
                              enum side side)
{
    side = pair.sides[side] ? side : !side;
    return stack_dict_name(&pairs->verdict->set->lines[side].dict, pair.sides[side]->name);
}

bool function_pair_has_lines(struct function_pair pair)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        if (pair.sides[side] && VEC_LAST(&pair.sides[side]->lines).line)
            return true;
    return false;
}

// The list starts with a pair for each of the new side's functions, and those of one name are
// chained.
struct matcher {
    struct function_pairs *pairs;
    const struct line_split *lines;
    id_list first_of_name, next;
};

static void matcher_deinit(struct matcher *matcher)
{
    VEC_FREE(&matcher->first_of_name);
    VEC_FREE(&matcher->next);
}

static void list_new_functions(struct matcher *matcher)
{
    const __auto_type functions = &matcher->pairs->annotations[SIDE_NEW].functions;
    VEC_RESIZE(&matcher->first_of_name, stack_dict_name_count(&matcher->lines[SIDE_NEW].dict),
               0xff);
    VEC_RESIZE(&matcher->next, functions->len, 0xff);
    VEC_EACH (function, functions)
        VEC_PUSH(&matcher->pairs->list, {{NULL, function}});
    for (size_t i = functions->len; i--;) {
        uint32_t *first = &matcher->first_of_name.items[functions->items[i].name];
        matcher->next.items[i] = *first;
        *first = (uint32_t)i;
    }
}

// Puts a base function with the best of the new ones called `name` that are still alone.
static bool match(struct matcher *matcher, const struct annotated_function *base, struct str name,
                  size_t least_common)
{
    const struct line_split *lines = matcher->lines;
    uint32_t id = intern_find(&lines[SIDE_NEW].dict.names, name);
    struct function_pair *best = NULL;
    for (uint32_t at = id == NO_ID ? NO_ID : matcher->first_of_name.items[id]; at != NO_ID;
         at = matcher->next.items[at]) {
        struct function_pair *pair = &matcher->pairs->list.items[at];
        size_t common =
            paths_common_end(line_split_path(&lines[SIDE_BASE], base->file),
                             line_split_path(&lines[SIDE_NEW], pair->sides[SIDE_NEW]->file));
        if (!pair->sides[SIDE_BASE] && common >= least_common) {
            best = pair;
            least_common = common + 1;
        }
    }
    if (best)
        best->sides[SIDE_BASE] = base;
    return best;
}

static struct str name_after_renaming(const struct verdict *verdict, struct str name)
{
    const struct stack_dict *dict = &verdict->set->dict;
    VEC_EACH (move, &verdict->moves)
        if (move->kind == MOVE_RENAMED && str_equal(stack_dict_name(dict, move->from), name))
            return stack_dict_name(dict, move->to);
    return name;
}

static double size_of_change(const struct function_pair *pair)
{
    double totals[SIDE_COUNT];
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        totals[side] = pair->sides[side] ? pair->sides[side]->total.floating : 0;
    return fabs(totals[SIDE_NEW] - totals[SIDE_BASE]);
}

// A tie keeps the order of the annotations.
static int by_falling_change(const void *first, const void *second)
{
    const struct function_pair *a = first, *b = second;
    return COMPARE(size_of_change(b), size_of_change(a))
               ?: COMPARE((uintptr_t)a->sides[SIDE_NEW], (uintptr_t)b->sides[SIDE_NEW])
               ?: COMPARE((uintptr_t)a->sides[SIDE_BASE], (uintptr_t)b->sides[SIDE_BASE]);
}

struct error *function_pairs_init(struct function_pairs *pairs, const struct verdict *verdict)
{
    const struct run_set *set = verdict->set;
    pairs->verdict = verdict;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        TRY(line_split_annotate(&set->lines[side], &set->column_of_stack,
                                verdict->column_means[side], &pairs->annotations[side]));
    CLEANUP(matcher_deinit) struct matcher matcher = {pairs, set->lines};
    list_new_functions(&matcher);

    const __auto_type bases = &pairs->annotations[SIDE_BASE].functions;
    const struct stack_dict *dict = &set->lines[SIDE_BASE].dict;
    AUTO_FREE bool *is_matched = NEW(bool, bases->len);
    for (size_t i = 0; i < bases->len; i++) // first those whose files have one name
        is_matched[i] =
            match(&matcher, &bases->items[i], stack_dict_name(dict, bases->items[i].name), 1);
    for (size_t i = 0; i < bases->len; i++) {
        const struct annotated_function *base = &bases->items[i];
        struct str name = stack_dict_name(dict, base->name);
        if (!is_matched[i] && !match(&matcher, base, name, 0) &&
            !match(&matcher, base, name_after_renaming(verdict, name), 0))
            VEC_PUSH(&pairs->list, {{base, NULL}});
    }
    if (pairs->list.len)
        qsort(pairs->list.items, pairs->list.len, sizeof *pairs->list.items, by_falling_change);
    return NULL;
}

struct error *function_pairs_filter(struct function_pairs *pairs, struct pattern *pattern)
{
    size_t kept = 0;
    VEC_EACH (pair, &pairs->list) {
        bool matches = false;
        for (enum side side = SIDE_BASE; side < SIDE_COUNT && !matches; side++)
            TRY(pattern_match(pattern, function_pair_name(pairs, *pair, side), &matches));
        if (matches)
            pairs->list.items[kept++] = *pair;
    }
    pairs->list.len = kept;
    return NULL;
}

void function_pairs_deinit(struct function_pairs *pairs)
{
    annotation_deinit(&pairs->annotations[SIDE_BASE]);
    annotation_deinit(&pairs->annotations[SIDE_NEW]);
    VEC_FREE(&pairs->list);
}
