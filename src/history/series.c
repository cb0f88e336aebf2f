#include "history/series.h"

#include <math.h>

#include "compare/verdict.h"

// A value is taken to be good to this share of its size, unless it is known to be coarser. The
// kernel counts a process's pages in batches, so peak memory moves in jumps.
static const double FINEST_SHARE = 1e-4, MEMORY_RESOLUTION = 64 << 10;

// ---- The order of commits.

struct commit {
    uint32_t name;
    int64_t own_date_ns, first_run_ns;
    struct str subject;
};

struct commits {
    struct intern_table names;
    VEC(struct commit) list;    // oldest first
    id_list places;             // in the list, by name
    struct intern_table starts; // of the whole hashes
    str_list hashes;            // by start, less one
};

static void commits_deinit(struct commits *commits)
{
    intern_deinit(&commits->names);
    VEC_FREE(&commits->list);
    VEC_FREE(&commits->places);
    intern_deinit(&commits->starts);
    VEC_FREE(&commits->hashes);
}

static void note_whole_hash(struct commits *commits, struct str commit)
{
    if (commit.len >= COMMIT_HASH_SIZE &&
        intern_add(&commits->starts, str_first(commit, SHORTEST_ABBREVIATION)) >
            commits->hashes.len)
        VEC_PUSH(&commits->hashes, commit);
}

// One job may tag its runs with a short hash, and another with the whole.
static struct str commit_of(const struct commits *commits, const struct stored_run *run)
{
    struct tag tag = {STR(TAG_COMMIT), tag_set_find(run->tags, TAG_COMMIT)};
    if (!tag_abbreviates_commit(tag))
        return tag.value;
    size_t place = intern_find(&commits->starts, str_first(tag.value, SHORTEST_ABBREVIATION)) - 1;
    struct str whole = place < commits->hashes.len ? commits->hashes.items[place] : tag.value;
    return str_common_prefix(whole, tag.value) == tag.value.len ? whole : tag.value;
}

static int64_t commit_date_ns(const struct commit *commit)
{
    return commit->own_date_ns ?: commit->first_run_ns;
}

// Names count up in the order of addition.
static int by_age(const void *a, const void *b)
{
    const struct commit *first = a, *second = b;
    return COMPARE(commit_date_ns(first), commit_date_ns(second))
               ?: COMPARE(first->first_run_ns, second->first_run_ns)
                      ?: COMPARE(first->name, second->name);
}

static void commits_gather(struct commits *commits, const struct stored_runs *runs)
{
    VEC_EACH (run, &runs->list)
        note_whole_hash(commits, tag_set_find(run->tags, TAG_COMMIT));
    VEC_EACH (run, &runs->list) {
        uint32_t name = intern_add(&commits->names, commit_of(commits, run));
        if (!name)
            continue;
        if (name > commits->list.len)
            VEC_PUSH(&commits->list, {name, .first_run_ns = run->date_ns});
        struct commit *commit = &commits->list.items[name - 1];
        commit->first_run_ns = MIN(commit->first_run_ns, run->date_ns);
        commit->own_date_ns = commit->own_date_ns ?: run->commit_date_ns;
        commit->subject = commit->subject.len ? commit->subject : run->commit_subject;
    }
    if (commits->list.len)
        qsort(commits->list.items, commits->list.len, sizeof *commits->list.items, by_age);
    VEC_RESIZE(&commits->places, intern_count(&commits->names), 0);
    for (uint32_t i = 0; i < commits->list.len; i++)
        commits->places.items[commits->list.items[i].name] = i;
}

// ---- Runs to points.

struct placed_run {
    struct str benchmark, machine_tag;
    uint32_t commit; // its place
    const struct stored_run *run;
};

static int by_place(const void *a, const void *b)
{
    const struct placed_run *first = a, *second = b;
    return str_compare(first->benchmark, second->benchmark)
               ?: COMPARE(first->commit, second->commit)
                      ?: COMPARE(first->run->machine, second->run->machine)
                             ?: str_compare(first->machine_tag, second->machine_tag)
                                    ?: COMPARE(first->run, second->run);
}

static bool hosts_last(const struct stored_runs *runs, const struct commits *commits)
{
    enum { MIN_COMMITS = 4 }; // for each host
    CLEANUP(intern_deinit) struct intern_table hosts = {0};
    VEC_EACH (run, &runs->list)
        intern_add(&hosts, tag_set_find(run->tags, TAG_HOST));
    return (intern_count(&hosts) - 1) * MIN_COMMITS <= commits->list.len;
}

static uint32_t find_machine(struct history_series *series, struct intern_table *keys,
                             const struct placed_run *placed)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    buffer_add_bytes(&key, &placed->run->machine, sizeof placed->run->machine);
    buffer_add(&key, placed->machine_tag);
    uint32_t machine = intern_add(keys, buffer_str(&key)) - 1;
    struct str name = placed->machine_tag.len ? placed->machine_tag : placed->run->machine_name;
    if (machine == series->machines.len)
        VEC_PUSH(&series->machines, {name, (uint32_t)series->points.len - 1});
    return machine;
}

// A run that failed did less work, and would pass for a fast one. But a status of 1 may be how the
// program always ends. Returns how many runs were left out.
static size_t add_runs(struct history_series *series, const struct placed_run *runs, size_t count,
                       const struct commits *commits)
{
    bool always_fails = true;
    for (size_t i = 0; i < count; i++)
        always_fails &= runs[i].run->has_failed;
    CLEANUP(intern_deinit) struct intern_table machines = {0};
    uint32_t last = NO_ID;
    for (const struct placed_run *placed = runs; placed < runs + count; placed++) {
        if (placed->run->has_failed && !always_fails)
            continue;
        const struct commit *commit = &commits->list.items[placed->commit];
        if (placed->commit != last)
            VEC_PUSH(&series->points, {tag_set_find(placed->run->tags, TAG_COMMIT), commit->subject,
                                       commit_date_ns(commit), (uint32_t)series->runs.len});
        last = placed->commit;
        VEC_LAST(&series->points).run_count++;
        VEC_PUSH(&series->runs, placed->run);
        VEC_PUSH(&series->places,
                 {(uint32_t)series->points.len - 1, find_machine(series, &machines, placed)});
    }
    series->is_current = runs[count - 1].commit + 1 == commits->list.len;
    series->failed_at_newest = series->is_current && last != runs[count - 1].commit;
    return count - series->runs.len;
}

// ---- Quantities.

struct quantity *series_add_quantity(struct history_series *series, enum quantity_kind kind,
                                     struct measure_kind about)
{
    struct quantity quantity = {kind, about, .values = NEW(double, series->runs.len)};
    for (size_t run = 0; run < series->runs.len; run++)
        quantity.values[run] = NAN;
    VEC_PUSH(&series->quantities, quantity);
    return &VEC_LAST(&series->quantities);
}

const struct quantity *series_total(const struct history_series *series)
{
    const struct quantity *first = series->quantities.items;
    return series->quantities.len && first->kind == QUANTITY_TOTAL ? first : NULL;
}

// The newest run says which metric is followed. Returns how many runs have another.
static size_t add_total(struct history_series *series)
{
    size_t count = series->runs.len, others = 0;
    const struct stored_run *newest = NULL;
    VEC_EACH (run, &series->runs)
        newest = (*run)->total > 0 ? *run : newest;
    if (!newest)
        return 0;
    struct quantity *total = series_add_quantity(
        series, QUANTITY_TOTAL, (struct measure_kind){newest->metric, newest->unit});
    for (size_t i = 0; i < count; i++) {
        const struct stored_run *run = series->runs.items[i];
        bool is_alike =
            str_equal(run->metric, newest->metric) && str_equal(run->unit, newest->unit);
        others += run->total > 0 && !is_alike;
        if (run->total > 0 && is_alike)
            total->values[i] = run->total;
    }
    total->resolution = newest->sample_count > 0 ? newest->total / newest->sample_count : 0;
    return others;
}

static void add_resource(struct history_series *series, enum resource resource)
{
    bool is_size = resource == RESOURCE_PEAK_MEMORY;
    struct measure_kind about = {str_of(resource_keys[resource]),
                                 str_of(is_size ? UNIT_BYTES : UNIT_NANOSECONDS)};
    struct quantity *quantity = NULL;
    for (size_t i = 0; i < series->runs.len; i++) {
        const struct run_summary *summary = &series->runs.items[i]->summary;
        double value = summary->resources[resource];
        if (resource == RESOURCE_WALL && summary->has_queue_time)
            value -= summary->queue_ns;
        if (value <= 0)
            continue;
        quantity = quantity ?: series_add_quantity(series, QUANTITY_RESOURCE, about);
        quantity->resource = resource;
        quantity->resolution = is_size ? MEMORY_RESOLUTION : 0;
        quantity->values[i] = value;
    }
}

// Returns NaN if there is no way from one unit to the other.
static double convert(double value, struct str from, struct str to)
{
    if (str_equal(from, to))
        return value;
    double from_ns = unit_in_nanoseconds(from), to_ns = unit_in_nanoseconds(to);
    return from_ns > 0 && to_ns > 0 ? value * from_ns / to_ns : NAN;
}

// Each measure has the unit of the newest run that has it.
static void add_measures(struct history_series *series)
{
    CLEANUP(intern_deinit) struct intern_table names = {0};
    size_t first = series->quantities.len;
    for (size_t i = series->runs.len; i--;) {
        const struct stored_run *run = series->runs.items[i];
        for (size_t at = 0; at < run->measure_count; at++) {
            const struct stored_measure *measure = &run->measures[at];
            if (!measure->kind.name.len)
                continue;
            size_t place = first + intern_add(&names, measure->kind.name) - 1;
            if (place == series->quantities.len)
                series_add_quantity(series, QUANTITY_MEASURE, measure->kind);
            struct quantity *quantity = &series->quantities.items[place];
            quantity->values[i] = convert(measure->mean, measure->kind.unit, quantity->about.unit);
        }
    }
}

static void limit_resolution(struct quantity *quantity, size_t runs)
{
    double smallest = INFINITY;
    for (size_t run = 0; run < runs; run++)
        if (fabs(quantity->values[run]) > 0)
            smallest = fmin(smallest, fabs(quantity->values[run]));
    quantity->resolution =
        fmax(quantity->resolution, FINEST_SHARE * (isinf(smallest) ? 1 : smallest));
}

// Returns how many runs have a total that can't be followed.
static size_t add_quantities(struct history_series *series, bool follows_cpu)
{
    const struct stored_run *newest = VEC_LAST(&series->runs);
    series->has_fixed_length = newest->summary.has_fixed_length;
    for (size_t i = 0; i < newest->measure_count; i++)
        series->has_fixed_length |= newest->measures[i].kind.is_benchmark;

    size_t others = 0;
    if (!series->has_fixed_length || !newest->measure_count) {
        others = add_total(series);
        follows_cpu |= !series_total(series);
    }
    if (!series->has_fixed_length)
        add_resource(series, RESOURCE_WALL);
    if (follows_cpu)
        add_resource(series, RESOURCE_CPU);
    add_resource(series, RESOURCE_PEAK_MEMORY);
    add_measures(series);
    VEC_EACH (quantity, &series->quantities)
        limit_resolution(quantity, series->runs.len);
    return others;
}

static void warn_of_runs(struct warnings *warnings, enum warning_kind kind, size_t count,
                         const char *why)
{
    if (count)
        warnings_add(warnings, kind, "left out %zu run%s %s", count, count == 1 ? "" : "s", why);
}

struct error *series_list_arrange(series_list *all, const struct stored_runs *runs,
                                  bool follows_cpu, struct warnings *warnings)
{
    CLEANUP(commits_deinit) struct commits commits = {0};
    commits_gather(&commits, runs);
    if (!commits.list.len)
        return error_new("no run has the tag '" TAG_COMMIT "', which a history needs");

    AUTO_FREE struct placed_run *placed = NEW(struct placed_run, runs->list.len);
    size_t count = 0, failed = 0, others = 0;
    struct str newest = {0};
    bool uses_hosts = hosts_last(runs, &commits);
    VEC_EACH (run, &runs->list) {
        struct str commit = commit_of(&commits, run);
        if (!commit.len)
            continue;
        uint32_t place = commits.places.items[intern_find(&commits.names, commit)];
        newest = place + 1 == commits.list.len ? commit : newest;
        struct str machine = tag_set_find(run->tags, TAG_MACHINE);
        machine = machine.len || !uses_hosts ? machine : tag_set_find(run->tags, TAG_HOST);
        placed[count++] =
            (struct placed_run){tag_set_find(run->tags, TAG_BENCHMARK), machine, place, run};
    }
    qsort(placed, count, sizeof *placed, by_place);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && str_equal(placed[end].benchmark, placed[start].benchmark))
            end++;
        VEC_PUSH(all, {placed[start].benchmark, .newest_commit = newest});
        failed += add_runs(&VEC_LAST(all), placed + start, end - start, &commits);
        others += add_quantities(&VEC_LAST(all), follows_cpu);
    }
    warn_of_runs(warnings, WARNING_NOTE, runs->list.len - count,
                 "without the tag '" TAG_COMMIT "'");
    warn_of_runs(warnings, WARNING_NOTE, failed, "that failed");
    warn_of_runs(warnings, WARNING_DOUBT, others, "whose metric is not that of the newest run");
    return NULL;
}

void series_list_deinit(series_list *all)
{
    VEC_EACH (series, all) {
        VEC_EACH (quantity, &series->quantities) {
            free(quantity->values);
            free(quantity->levels);
            course_deinit(&quantity->course);
        }
        VEC_FREE(&series->points);
        VEC_FREE(&series->runs);
        VEC_FREE(&series->places);
        VEC_FREE(&series->machines);
        VEC_FREE(&series->quantities);
    }
    VEC_FREE(all);
}
