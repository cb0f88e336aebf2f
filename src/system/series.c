#include "system/series.h"

#include <math.h>

#include "base/memory.h"

static const struct track *track_of(const struct system *system, uint32_t series)
{
    return &system->timeline.tracks.items[series];
}

// The slot after the last for which a point holds.
static size_t point_end(const struct system *system, const struct track *track,
                        const struct point *point)
{
    return point == &VEC_LAST(&track->points) ? system->timeline.slots.len : point[1].slot;
}

static double seconds_between(const struct system *system, size_t first, size_t end)
{
    const struct tick *slots = system->timeline.slots.items;
    uint64_t after_first_ns = (uint64_t)slots[end - 1].time_ns - (uint64_t)slots[first].time_ns;
    return ((double)after_first_ns + (double)slots[first].span_ns) / 1e9;
}

double series_mean_value(const struct system *system, uint32_t series)
{
    struct totals totals = track_of(system, series)->totals;
    if (totals.weight == 0)
        return NAN;
    return fmin(fmax(totals.sum / totals.weight, totals.low), totals.high);
}

// Gaps don't count.
static bool series_is_all_zero(const struct system *system, uint32_t series)
{
    struct totals totals = track_of(system, series)->totals;
    return totals.low == 0 && totals.high == 0 && !system->series.items[series].unavailable;
}

struct weighted {
    double value, weight;
};

static int compare_weighted(const void *first, const void *second)
{
    const struct weighted *a = first, *b = second;
    return COMPARE(a->value, b->value);
}

// The lowest value that has at least `weight` at or below it.
static double value_at_weight(const struct weighted *sorted, size_t count, double weight)
{
    size_t place = 0;
    for (double below = sorted[0].weight; place + 1 < count && below < weight * (1 - 1e-12);)
        below += sorted[++place].weight;
    return sorted[place].value;
}

struct series_summary series_summarize(const struct system *system, uint32_t series)
{
    const struct track *track = track_of(system, series);
    struct totals totals = track->totals;
    if (totals.weight == 0)
        return (struct series_summary){0, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    double mean = series_mean_value(system, series);
    struct series_summary summary = {0,    mean, totals.low, totals.high,
                                     mean, mean, mean,       totals.sum};

    bool is_thinned = system->timeline.ticks_per_slot > 1;
    bool is_gauge = system_measure_of(system, series)->kind == SERIES_GAUGE;
    AUTO_FREE struct weighted *values = NEW(struct weighted, track->points.len);
    size_t count = 0;
    double total_weight = 0;
    VEC_EACH (point, &track->points) {
        size_t end = point_end(system, track, point);
        summary.slot_count += isnan(point->value) ? 0 : end - point->slot;
        double value = is_thinned ? point->sample : point->value;
        double weight =
            is_gauge ? (double)(end - point->slot) : seconds_between(system, point->slot, end);
        if (isnan(value))
            continue;
        values[count++] = (struct weighted){MIN(MAX(value, totals.low), totals.high), weight};
        total_weight += weight;
    }
    if (!count)
        return summary;
    qsort(values, count, sizeof *values, compare_weighted);
    summary.p50 = value_at_weight(values, count, 0.5 * total_weight);
    summary.p90 = value_at_weight(values, count, 0.9 * total_weight);
    summary.p99 = value_at_weight(values, count, 0.99 * total_weight);
    return summary;
}

void series_values(const struct system *system, uint32_t series, double *values)
{
    const struct track *track = track_of(system, series);
    size_t slot = 0;
    double value = NAN;
    VEC_EACH (point, &track->points) {
        for (; slot < point->slot; slot++)
            values[slot] = value;
        value = point->value;
    }
    for (; slot < system->timeline.slots.len; slot++)
        values[slot] = value;
}

void series_thin(const struct system *system, uint32_t series, size_t count,
                 struct series_bin *bins)
{
    const struct track *track = track_of(system, series);
    bool is_thinned = system->timeline.ticks_per_slot > 1;
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = series_bin_start(system, count, i);
        size_t end = series_bin_start(system, count, i + 1);
        double sum = 0, weight = 0, low = NAN, high = NAN;
        for (; at < track->points.len && track->points.items[at].slot < end; at++) {
            const struct point *point = &track->points.items[at];
            size_t until = point_end(system, track, point);
            if (!isnan(point->value)) {
                double slots = (double)(MIN(until, end) - MAX((size_t)point->slot, start));
                double share = slots * (point->weight > 0 ? point->weight : 1);
                sum += share * point->value;
                weight += share;
                low = fmin(low, is_thinned ? fmin(point->low, point->value) : point->value);
                high = fmax(high, is_thinned ? fmax(point->high, point->value) : point->value);
            }
            if (until > end)
                break;
        }
        bins[i] = (struct series_bin){low == high || weight == 0 ? low : sum / weight, low, high};
    }
}

double series_mean_between(const struct system *system, uint32_t series, size_t first, size_t end,
                           double *seconds)
{
    const struct track *track = track_of(system, series);
    double sum = 0, weight = 0;
    *seconds = 0;
    VEC_EACH (point, &track->points) {
        size_t from = MAX((size_t)point->slot, first);
        size_t until = MIN(point_end(system, track, point), end);
        if (from >= until || isnan(point->value))
            continue;
        double span = seconds_between(system, from, until);
        double share = point->weight > 0 ? (double)(until - from) * point->weight : span;
        sum += share * point->value;
        weight += share;
        *seconds += span;
    }
    return sum / weight;
}

double series_seconds_above(const struct system *system, uint32_t series, double level)
{
    const struct track *track = track_of(system, series);
    double seconds = 0;
    VEC_EACH (point, &track->points)
        if (point->value >= level)
            seconds += seconds_between(system, point->slot, point_end(system, track, point));
    return seconds;
}

int64_t profile_offset_ns(const struct profile *profile, int64_t time_ns)
{
    __int128_t offset_ns = (__int128_t)time_ns - profile->samples.start_ns;
    return profile->samples.start_ns == NO_TIME ? 0 : (int64_t)MIN(MAX(offset_ns, 0), INT64_MAX);
}

// Pairing the series of two runs.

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

void series_pair_print_instance(struct buffer *text, const struct system *const sides[SIDE_COUNT],
                                const struct series_pair *pair)
{
    struct str name = series_pair_names(sides, pair).instance;
    buffer_add(text, name);
    if (!pair->has_namesakes)
        return;
    struct str base = series_names_of(sides[SIDE_BASE], pair->ids[SIDE_BASE]).instance;
    struct str new = series_names_of(sides[SIDE_NEW], pair->ids[SIDE_NEW]).instance;
    buffer_printf(text, "%.*s vs %.*s", STR_ARGS(str_skip(base, name.len)),
                  STR_ARGS(str_skip(new, name.len + 1)));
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
    struct intern_table shared_names; // that several processes of a run have
    id_list collector_of_group;       // in order of first sight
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
        if (key[2] > 1)
            intern_add(&pairing->shared_names, without_pid(names.instance));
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
        if (sides[side] && pair->ids[side] != NO_ID &&
            !series_is_all_zero(sides[side], pair->ids[side]))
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
    add_side(&pairing, sides[SIDE_BASE], SIDE_BASE);
    if (sides[SIDE_NEW])
        add_side(&pairing, sides[SIDE_NEW], SIDE_NEW);
    VEC_EACH (pair, pairs) {
        if (pair->ids[SIDE_BASE] == NO_ID || pair->ids[SIDE_NEW] == NO_ID || !sides[SIDE_NEW])
            continue;
        struct series_names names = series_pair_names(sides, pair);
        pair->has_namesakes = str_is(names.collector, COLLECTOR_PROCESSES) && names.instance.len &&
                              intern_find(&pairing.shared_names, names.instance) != NO_ID;
    }
    if (pairs->len)
        qsort_r(pairs->items, pairs->len, sizeof *pairs->items, compare_pairs,
                pairing.collector_of_group.items);
    series_pairs_rank(sides, with_zero, pairs);
    intern_deinit(&pairing.texts);
    intern_deinit(&pairing.groups);
    intern_deinit(&pairing.keys);
    intern_deinit(&pairing.shared_names);
    VEC_FREE(&pairing.collector_of_group);
}

void series_pairs_deinit(series_pair_list *pairs)
{
    VEC_FREE(pairs);
}
