#include "views/top.h"

#include "base/memory.h"
#include "query/stack_dict.h"

// Lists the names of a vector's stacks. It walks several at a time, as they lie far apart.
struct path_lister {
    const struct stack_dict *dict;
    const struct vector *vector;
    id_list paths[STACKS_IN_STEP];
};

static void path_lister_deinit(struct path_lister *lister)
{
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        id_list_deinit(&lister->paths[i]);
}

// Must get every entry of the vector, in order.
static const id_list *path_lister_next(struct path_lister *lister, const struct vector_entry *entry)
{
    size_t at = (size_t)(entry - lister->vector->entries.items);
    if (at % STACKS_IN_STEP == 0) {
        uint32_t stacks[STACKS_IN_STEP] = {EMPTY_STACK};
        for (size_t i = 0; i < STACKS_IN_STEP && at + i < lister->vector->entries.len; i++)
            stacks[i] = entry[i].stack;
        stacks_list_in_step(&lister->dict->stacks, stacks, lister->paths);
    }
    return &lister->paths[at % STACKS_IN_STEP];
}

// What each frame of each stack touches is kept together, and apart from the rows.
struct slot {
    union value total;
    int64_t total_count;
    uint32_t row_plus_one;
    uint32_t last_entry; // one more than the last that counted in the total
};

struct ranker {
    struct ranking *ranking;
    const struct vector *vector;
    size_t name_count;
    struct slot *slots; // by name, for functions and then again for labels
};

static void ranker_deinit(struct ranker *ranker)
{
    free(ranker->slots);
}

static struct ranker ranker_of(const struct stack_dict *dict, const struct vector *vector,
                               struct ranking *ranking)
{
    size_t count = stack_dict_name_count(dict);
    return (struct ranker){ranking, vector, count, NEW(struct slot, 2 * count)};
}

static void add_entry(union value *sum, int64_t *count, const struct vector_entry *entry,
                      bool is_float)
{
    value_add(sum, entry->value, is_float);
    *count = (int64_t)((uint64_t)*count + (uint64_t)entry->count);
}

static struct slot *ranker_slot(const struct ranker *ranker, uint32_t name, bool is_label)
{
    return &ranker->slots[name + is_label * ranker->name_count];
}

// Adds the entry to the frames of `path` from `first` to before `end`, and to the last one's own
// cost if `to_self`.
static void ranker_add(struct ranker *ranker, const struct vector_entry *entry, const id_list *path,
                       size_t first, size_t end, bool to_self)
{
    // Recursion can't be predicted, so a frame that has counted already gets zero.
    const struct vector_entry amounts[] = {*entry, {0}};
    uint32_t number = (uint32_t)(entry - ranker->vector->entries.items) + 1;
    bool is_float = ranker->vector->is_float;
    struct slot *slot = NULL;
    for (size_t depth = first; depth < end; depth++) {
        uint32_t name = path->items[depth];
        bool is_label = depth < amounts->root_depth;
        slot = ranker_slot(ranker, name, is_label);
        if (UNLIKELY(!slot->row_plus_one)) {
            VEC_PUSH(&ranker->ranking->rows, {.name = name, .is_label = is_label});
            slot->row_plus_one = (uint32_t)ranker->ranking->rows.len;
        }
        add_entry(&slot->total, &slot->total_count, &amounts[slot->last_entry == number], is_float);
        slot->last_entry = number;
    }
    if (slot && to_self) {
        struct ranking_row *row = &ranker->ranking->rows.items[slot->row_plus_one - 1];
        add_entry(&row->self, &row->self_count, entry, is_float);
    }
}

static void ranker_finish(struct ranker *ranker)
{
    VEC_EACH (row, &ranker->ranking->rows) {
        const struct slot *slot = ranker_slot(ranker, row->name, row->is_label);
        row->total = slot->total;
        row->total_count = slot->total_count;
    }
}

void rank_functions(const struct stack_dict *dict, const struct vector *vector,
                    struct ranking *ranking)
{
    CLEANUP(ranker_deinit) struct ranker ranker = ranker_of(dict, vector, ranking);
    CLEANUP(path_lister_deinit) struct path_lister lister = {dict, vector};
    VEC_EACH (entry, &vector->entries) {
        const id_list *path = path_lister_next(&lister, entry);
        ranker_add(&ranker, entry, path, 0, path->len, true);
    }
    ranker_finish(&ranker);
}

static struct error *function_matches(struct name_matcher *matcher, uint32_t name, bool *matches)
{
    TRY(name_matcher_test(matcher, name, matches));
    if (*matches)
        return NULL;
    return name_matcher_test(matcher, matcher->dict->origins.items[name].function, matches);
}

struct error *rank_neighbours(const struct stack_dict *dict, const struct vector *vector,
                              struct pattern *pattern, enum neighbour side, struct ranking *ranking,
                              struct ranking_row *matched)
{
    CLEANUP(ranker_deinit) struct ranker ranker = ranker_of(dict, vector, ranking);
    CLEANUP(name_matcher_deinit) struct name_matcher matcher = name_matcher_of(pattern, dict);
    *matched = (struct ranking_row){.name = NO_ID};
    CLEANUP(path_lister_deinit) struct path_lister lister = {dict, vector};
    VEC_EACH (entry, &vector->entries) {
        const id_list *path = path_lister_next(&lister, entry);
        size_t len = path->len;
        bool is_first_match = true;
        for (size_t depth = entry->root_depth; depth < len; depth++) {
            bool matches;
            TRY(function_matches(&matcher, path->items[depth], &matches));
            if (!matches)
                continue;
            matched->name = path->items[depth];
            if (is_first_match)
                add_entry(&matched->total, &matched->total_count, entry, vector->is_float);
            if (depth + 1 == len)
                add_entry(&matched->self, &matched->self_count, entry, vector->is_float);
            is_first_match = false;
            if (side == CALLERS && depth > 0)
                ranker_add(&ranker, entry, path, depth - 1, depth, depth + 1 == len);
            else if (side == CALLEES && depth + 1 < len)
                ranker_add(&ranker, entry, path, depth + 1, depth + 2, depth + 2 == len);
        }
    }
    ranker_finish(&ranker);
    return NULL;
}

struct sorting {
    const struct stack_dict *dict;
    bool is_float, by_total;
    enum sort_order order;
};

static int compare_rows(const void *left, const void *right, void *arg)
{
    const struct ranking_row *a = left;
    const struct ranking_row *b = right;
    const struct sorting *sorting = arg;
    int order = 0;
    if (sorting->order == SORT_VALUE) {
        int by_self = value_compare(b->self, a->self, sorting->is_float);
        int by_total = value_compare(b->total, a->total, sorting->is_float);
        order = (sorting->by_total ? by_total : !by_self) ? by_total : by_self;
    } else if (sorting->order == SORT_LINE) {
        order = stack_dict_compare_places(sorting->dict, a->name, b->name);
    }
    if (!order)
        order = stack_dict_compare_names(sorting->dict, a->name, b->name);
    return order ? order : COMPARE(a->is_label, b->is_label);
}

void ranking_sort(struct ranking *ranking, const struct stack_dict *dict, bool is_float,
                  enum sort_order order, bool by_total)
{
    struct sorting sorting = {dict, is_float, by_total, order};
    if (order != SORT_TIME && ranking->rows.len)
        qsort_r(ranking->rows.items, ranking->rows.len, sizeof *ranking->rows.items, compare_rows,
                &sorting);
}

void ranking_deinit(struct ranking *ranking)
{
    VEC_FREE(&ranking->rows);
}

// The cost of each source line.

struct annotator {
    const struct stack_dict *dict;
    struct annotation *annotation;
    struct intern_table keys; // of function and file
    id_list function_of_name; // NO_ID where it isn't annotated
};

static void annotator_deinit(struct annotator *annotator)
{
    intern_deinit(&annotator->keys);
    VEC_FREE(&annotator->function_of_name);
}

static void add_line(struct annotator *annotator, const struct ranking_row *row)
{
    const struct name_origin *origin = &annotator->dict->origins.items[row->name];
    uint32_t key[] = {origin->function, origin->file};
    uint32_t at = intern_add_array(&annotator->keys, key, COUNT_OF(key), sizeof *key) - 1;
    __auto_type functions = &annotator->annotation->functions;
    if (at == functions->len)
        VEC_PUSH(functions, {origin->function, origin->file, origin->start_line});
    VEC_PUSH(&functions->items[at].lines, {origin->line, row->self, row->total});
    annotator->function_of_name.items[row->name] = at;
}

static void sum_functions(struct annotator *annotator, const struct vector *vector)
{
    struct annotated_function *functions = annotator->annotation->functions.items;
    CLEANUP(path_lister_deinit) struct path_lister lister = {annotator->dict, vector};
    AUTO_FREE size_t *last_entry = NEW(size_t, annotator->annotation->functions.len + 1);
    size_t number = 0;
    VEC_EACH (entry, &vector->entries) {
        number++;
        const id_list *path = path_lister_next(&lister, entry);
        for (size_t depth = path->len; depth--;) {
            uint32_t at = annotator->function_of_name.items[path->items[depth]];
            if (at == NO_ID || last_entry[at] == number)
                continue;
            last_entry[at] = number;
            value_add(&functions[at].total, entry->value, vector->is_float);
            if (depth + 1 == path->len)
                value_add(&functions[at].self, entry->value, vector->is_float);
        }
    }
}

int line_costs_compare(const void *a, const void *b)
{
    return COMPARE(((const struct line_cost *)a)->line, ((const struct line_cost *)b)->line);
}

static int compare_functions(const void *first, const void *second, void *is_float)
{
    const struct annotated_function *a = first, *b = second;
    int order = value_compare(b->total, a->total, *(const bool *)is_float);
    return order                ? order
           : a->name != b->name ? COMPARE(a->name, b->name)
                                : COMPARE(a->file, b->file);
}

struct error *annotate_functions(const struct stack_dict *dict, const struct vector *vector,
                                 struct pattern *pattern, struct annotation *annotation)
{
    CLEANUP(ranking_deinit) struct ranking lines = {0};
    rank_functions(dict, vector, &lines);
    CLEANUP(annotator_deinit) struct annotator annotator = {dict, annotation};
    VEC_RESIZE(&annotator.function_of_name, stack_dict_name_count(dict), 0xff);
    VEC_EACH (row, &lines.rows) {
        bool matches = true;
        uint32_t function = dict->origins.items[row->name].function;
        if (pattern)
            TRY(pattern_match(pattern, stack_dict_name(dict, function), &matches));
        if (matches && !row->is_label)
            add_line(&annotator, row);
    }
    if (!annotation->functions.len)
        return NULL;

    sum_functions(&annotator, vector);
    VEC_EACH (function, &annotation->functions)
        qsort(function->lines.items, function->lines.len, sizeof(struct line_cost),
              line_costs_compare);
    bool is_float = vector->is_float;
    qsort_r(annotation->functions.items, annotation->functions.len,
            sizeof(struct annotated_function), compare_functions, &is_float);
    return NULL;
}

void annotation_deinit(struct annotation *annotation)
{
    VEC_EACH (function, &annotation->functions)
        VEC_FREE(&function->lines);
    VEC_FREE(&annotation->functions);
}
