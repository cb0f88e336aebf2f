#include "analysis/ranking.h"

#include "analysis/name_matcher.h"
#include "base/memory.h"

struct slot {
    uint32_t row_plus_one;
    uint32_t last_entry; // one more than the last that counted in the row's total
};

struct ranker {
    struct ranking *ranking;
    const struct vector *vector;
    struct slot *slots; // two for each name: as a function and as a label
    id_list path;
};

static void ranker_deinit(struct ranker *ranker)
{
    free(ranker->slots);
    VEC_FREE(&ranker->path);
}

static struct ranker ranker_of(const struct space *space, const struct vector *vector,
                               struct ranking *ranking)
{
    return (struct ranker){ranking, vector, NEW(struct slot, 2 * space_name_count(space))};
}

static void ranker_load(struct ranker *ranker, const struct space *space,
                        const struct vector_entry *entry)
{
    ranker->path.len = 0;
    stacks_append_items(&space->stacks, entry->stack, &ranker->path);
}

static void row_add(struct ranking_row *row, const struct vector_entry *entry, bool is_real,
                    bool to_total, bool to_self)
{
    if (to_total) {
        value_add(&row->total, entry->value, is_real);
        row->total_count += entry->count;
    }
    if (to_self) {
        value_add(&row->self, entry->value, is_real);
        row->self_count += entry->count;
    }
}

static inline void ranker_add(struct ranker *ranker, const struct vector_entry *entry,
                              const id_list *path, size_t depth, bool to_self)
{
    uint32_t name = path->items[depth];
    bool is_label = depth < entry->root_depth;
    struct slot *slot = &ranker->slots[2 * (size_t)name + is_label];
    if (!slot->row_plus_one) {
        VEC_PUSH(&ranker->ranking->rows, {.name = name, .is_label = is_label});
        slot->row_plus_one = (uint32_t)ranker->ranking->rows.len;
    }
    uint32_t number = (uint32_t)(entry - ranker->vector->entries.items) + 1;
    row_add(&ranker->ranking->rows.items[slot->row_plus_one - 1], entry, ranker->vector->is_real,
            slot->last_entry != number, to_self);
    slot->last_entry = number;
}

void rank_functions(const struct space *space, const struct vector *vector, struct ranking *ranking)
{
    CLEANUP(ranker_deinit) struct ranker ranker = ranker_of(space, vector, ranking);
    id_list paths[STACKS_IN_STEP] = {0};
    for (size_t first = 0; first < vector->entries.len; first += STACKS_IN_STEP) {
        const struct vector_entry *entries = vector->entries.items + first;
        size_t count = MIN(vector->entries.len - first, (size_t)STACKS_IN_STEP);
        uint32_t stacks[STACKS_IN_STEP] = {EMPTY_STACK};
        for (size_t i = 0; i < count; i++)
            stacks[i] = entries[i].stack;
        stacks_list_in_step(&space->stacks, stacks, paths);
        for (size_t i = 0; i < count; i++)
            for (size_t depth = 0; depth < paths[i].len; depth++)
                ranker_add(&ranker, &entries[i], &paths[i], depth, depth + 1 == paths[i].len);
    }
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        id_list_deinit(&paths[i]);
}

static struct error *function_matches(struct name_matcher *matcher, uint32_t name, bool *matches)
{
    TRY(name_matcher_test(matcher, name, matches));
    if (*matches)
        return NULL;
    return name_matcher_test(matcher, matcher->space->origins.items[name].function, matches);
}

struct error *rank_neighbours(const struct space *space, const struct vector *vector,
                              struct pattern *pattern, enum neighbour side, struct ranking *ranking,
                              struct ranking_row *matched)
{
    CLEANUP(ranker_deinit) struct ranker ranker = ranker_of(space, vector, ranking);
    CLEANUP(name_matcher_deinit) struct name_matcher matcher = {pattern, space};
    *matched = (struct ranking_row){.name = NO_ID};
    VEC_EACH (entry, &vector->entries) {
        ranker_load(&ranker, space, entry);
        size_t len = ranker.path.len;
        bool is_first_match = true;
        for (size_t depth = entry->root_depth; depth < len; depth++) {
            bool matches;
            TRY(function_matches(&matcher, ranker.path.items[depth], &matches));
            if (!matches)
                continue;
            matched->name = ranker.path.items[depth];
            row_add(matched, entry, vector->is_real, is_first_match, depth + 1 == len);
            is_first_match = false;
            if (side == CALLERS && depth > 0)
                ranker_add(&ranker, entry, &ranker.path, depth - 1, depth + 1 == len);
            else if (side == CALLEES && depth + 1 < len)
                ranker_add(&ranker, entry, &ranker.path, depth + 1, depth + 2 == len);
        }
    }
    return NULL;
}

struct sorting {
    const struct space *space;
    bool is_real, by_total;
    enum sort_order order;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ranking_row *a = left;
    const struct ranking_row *b = right;
    const struct sorting *sorting = context;
    int order = 0;
    if (sorting->order == SORT_VALUE) {
        int by_self = value_compare(b->self, a->self, sorting->is_real);
        int by_total = value_compare(b->total, a->total, sorting->is_real);
        order = (sorting->by_total ? by_total : !by_self) ? by_total : by_self;
    } else if (sorting->order == SORT_LINE) {
        order = space_compare_places(sorting->space, a->name, b->name);
    }
    if (!order)
        order = space_compare_names(sorting->space, a->name, b->name);
    return order ? order : COMPARE(a->is_label, b->is_label);
}

void ranking_sort(struct ranking *ranking, const struct space *space, bool is_real,
                  enum sort_order order, bool by_total)
{
    struct sorting sorting = {space, is_real, by_total, order};
    if (order != SORT_TIME && ranking->rows.len)
        qsort_r(ranking->rows.items, ranking->rows.len, sizeof *ranking->rows.items, compare_rows,
                &sorting);
}

void ranking_deinit(struct ranking *ranking)
{
    VEC_FREE(&ranking->rows);
}
