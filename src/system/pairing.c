#include "system/pairing.h"

#include <math.h>

#include "base/memory.h"
#include "system/summary.h"

struct series_names series_names_of(const struct system *system, uint32_t series)
{
    const struct measure *measure = system_measure_of(system, series);
    return (struct series_names){
        system_text(system, measure->collector),
        system_text(system, measure->name),
        system_text(system, system->series.items[series].instance),
        system_text(system, measure->unit),
        system_text(system, measure->help),
        system_text(system, system->series.items[series].unavailable),
    };
}

static bool is_of_process(struct series_names names)
{
    return str_is(names.collector, COLLECTOR_PROCESSES) && str_find_char(names.instance, '/');
}

static struct str without_pid(struct str instance)
{
    return str_between(instance.ptr, str_find_last_char(instance, '/'));
}

struct series_names series_pair_names(const struct system *const sides[SIDE_COUNT],
                                      const struct series_pair *pair)
{
    enum side side = pair->ids[SIDE_BASE] == NO_ID ? SIDE_NEW : SIDE_BASE;
    struct series_names names = series_names_of(sides[side], pair->ids[side]);
    if (side == SIDE_BASE && pair->ids[SIDE_NEW] != NO_ID && is_of_process(names))
        names.instance = without_pid(names.instance);
    return names;
}

static double use_of(const struct system *system, uint32_t series)
{
    struct totals totals = system->timeline.tracks.items[series].totals;
    if (system_measure_of(system, series)->kind == SERIES_COUNTER || totals.weight == 0)
        return totals.sum;
    return totals.sum / totals.weight;
}

struct process {
    uint32_t instance;
    double cpu;
};

static int compare_processes(const void *first, const void *second)
{
    const struct process *a = first, *b = second;
    return COMPARE(b->cpu, a->cpu) ?: COMPARE(a->instance, b->instance);
}

// Returns, by the text of each process's instance, its place among its namesakes from 1.
static uint32_t *number_namesakes(const struct system *system)
{
    uint32_t *places = NEW(uint32_t, intern_count(&system->strings));
    AUTO_FREE struct process *processes = NEW(struct process, system->series.len);
    size_t count = 0;
    for (uint32_t id = 0; id < system->series.len; id++) {
        struct series_names names = series_names_of(system, id);
        uint32_t instance = system->series.items[id].instance;
        if (places[instance] || !is_of_process(names))
            continue;
        places[instance] = 1;
        uint32_t cpu = system_find_series(system, names.collector, STR("cpu"), names.instance);
        processes[count++] = (struct process){instance, cpu == NO_ID ? 0 : use_of(system, cpu)};
    }
    qsort(processes, count, sizeof *processes, compare_processes);
    CLEANUP(intern_deinit) struct intern_table names = {0};
    AUTO_FREE uint32_t *seen = NEW(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        uint32_t instance = processes[i].instance;
        places[instance] = ++seen[intern_add(&names, without_pid(system_text(system, instance)))];
    }
    return places;
}

struct pairing {
    struct intern_table texts, groups, keys;
    id_list collector_of_group; // in order of first sight
    series_pair_list *pairs;
};

static uint32_t group_of(struct pairing *pairing, struct series_names names)
{
    struct intern_table *texts = &pairing->texts;
    uint32_t key[] = {intern_add(texts, names.collector), intern_add(texts, names.name),
                      intern_add(texts, names.unit)};
    uint32_t group = intern_add_array(&pairing->groups, key, COUNT_OF(key), sizeof *key) - 1;
    if (group == pairing->collector_of_group.len)
        VEC_PUSH(&pairing->collector_of_group,
                 str_is(names.collector, COLLECTOR_RECORDER) ? NO_ID : key[0]);
    return group;
}

static void add_side(struct pairing *pairing, const struct system *system, enum side side)
{
    AUTO_FREE uint32_t *places = number_namesakes(system);
    for (uint32_t id = 0; id < system->series.len; id++) {
        struct series_names names = series_names_of(system, id);
        bool is_process = is_of_process(names);
        uint32_t key[] = {
            group_of(pairing, names),
            intern_add(&pairing->texts, is_process ? without_pid(names.instance) : names.instance),
            is_process ? places[system->series.items[id].instance] : 0,
        };
        uint32_t place = intern_add_array(&pairing->keys, key, COUNT_OF(key), sizeof *key) - 1;
        if (place == pairing->pairs->len)
            VEC_PUSH(pairing->pairs, {{NO_ID, NO_ID}, key[0], names.instance.len > 0, -INFINITY});
        struct series_pair *pair = &pairing->pairs->items[place];
        pair->ids[side] = id;
        pair->use = fmax(pair->use, use_of(system, id));
    }
}

static int compare_pairs(const void *first, const void *second, void *collector_of_group)
{
    const struct series_pair *a = first, *b = second;
    const uint32_t *collectors = collector_of_group;
    if (a->group != b->group)
        return COMPARE(collectors[a->group], collectors[b->group]) ?: COMPARE(a->group, b->group);
    if (a->rank != b->rank || a->use != b->use)
        return COMPARE(a->rank, b->rank) ?: COMPARE(b->use, a->use);
    return COMPARE(a->ids[SIDE_BASE], b->ids[SIDE_BASE])
               ?: COMPARE(a->ids[SIDE_NEW], b->ids[SIDE_NEW]);
}

static bool is_all_zero(const struct system *const sides[SIDE_COUNT],
                        const struct series_pair *pair)
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        if (pair->ids[side] != NO_ID && !series_is_all_zero(sides[side], pair->ids[side]))
            return false;
    return true;
}

void series_pairs_rank(const struct system *const sides[SIDE_COUNT], bool with_zero,
                       series_pair_list *pairs)
{
    size_t kept = 0;
    VEC_EACH (pair, pairs) {
        if (!with_zero && is_all_zero(sides, pair))
            continue;
        bool follows = kept && pairs->items[kept - 1].group == pair->group;
        if (pair->rank)
            pair->rank = follows ? pairs->items[kept - 1].rank + 1 : 1;
        pairs->items[kept++] = *pair;
    }
    pairs->len = kept;
}

void series_pairs_list(const struct system *const sides[SIDE_COUNT], bool with_zero,
                       series_pair_list *pairs)
{
    struct pairing pairing = {.pairs = pairs};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT && sides[side]; side++)
        add_side(&pairing, sides[side], side);
    if (pairs->len)
        qsort_r(pairs->items, pairs->len, sizeof *pairs->items, compare_pairs,
                pairing.collector_of_group.items);
    series_pairs_rank(sides, with_zero, pairs);
    intern_deinit(&pairing.texts);
    intern_deinit(&pairing.groups);
    intern_deinit(&pairing.keys);
    VEC_FREE(&pairing.collector_of_group);
}

void series_pairs_deinit(series_pair_list *pairs)
{
    VEC_FREE(pairs);
}
