#include "model/samples.h"

#include "base/hash.h"
#include "base/memory.h"
#include "model/run.h"

void sample_table_init(struct sample_table *table)
{
    *table = (struct sample_table){.start_ns = NO_TIME, .first_ns = NO_TIME, .last_ns = NO_TIME};
}

void sample_table_deinit(struct sample_table *table)
{
    VEC_FREE(&table->stacks);
    VEC_FREE(&table->label_sets);
    VEC_FREE(&table->times_ns);
    lazy_index_deinit(&table->row_index);
    VEC_EACH (metric, &table->metrics)
        VEC_FREE(&metric->values);
    VEC_FREE(&table->metrics);
}

// A column takes room in every row, however few of them have a value.
static struct error *check_density(const struct run *run)
{
    enum { USUAL_INPUT_PER_VALUE = 32 }; // bytes
    const struct sample_table *table = &run->samples;
    return limits_check_unpacked(&run->limits, table->value_count * USUAL_INPUT_PER_VALUE,
                                 table->stacks.len * table->metrics.len * sizeof(union value));
}

static void run_note_growth(struct run *run)
{
    enum { FEW_METRICS = 64 };
    if (LIKELY(run->samples.metrics.len <= FEW_METRICS) || run->samples.is_too_sparse)
        return;
    struct error *err = check_density(run);
    run->samples.is_too_sparse = err;
    error_free(err);
}

uint32_t run_add_metric(struct run *run, struct str name, struct str unit)
{
    struct metric metric = {.name = run_intern(run, name), .counter = NO_ID};
    metric.unit = run_intern(run, unit);
    VEC_PUSH(&run->samples.metrics, metric);
    run_note_growth(run);
    return (uint32_t)run->samples.metrics.len - 1;
}

void run_make_metric_real(struct run *run, uint32_t metric)
{
    struct metric *column = &run->samples.metrics.items[metric];
    if (column->is_real)
        return;
    column->is_real = true;
    column->magnitude.real = (double)column->magnitude.whole;
    VEC_EACH (value, &column->values)
        value->real = (double)value->whole;
}

// Notes the time of an event, unless it is outside `range`.
static bool samples_accept_time(struct sample_table *table, struct time_range range,
                                int64_t time_ns)
{
    if (table->start_ns == NO_TIME)
        table->start_ns = time_ns;
    __int128_t offset_ns = (__int128_t)time_ns - table->start_ns;
    if (range.is_set && (offset_ns < range.from_ns || offset_ns >= range.to_ns)) {
        table->out_of_range++;
        return false;
    }
    table->first_ns = table->event_count ? MIN(table->first_ns, time_ns) : time_ns;
    table->last_ns = MAX(table->last_ns, time_ns);
    table->event_count++;
    return true;
}

bool run_ignores_times(const struct run *run)
{
    return !run->needs.events && !run->needs.time.is_set;
}

void run_count_events(struct run *run, uint64_t count, int64_t first_ns, int64_t last_ns)
{
    if (!count)
        return;
    uint64_t earlier = run->samples.event_count;
    samples_accept_time(&run->samples, run->needs.time, first_ns);
    samples_accept_time(&run->samples, run->needs.time, last_ns);
    run->samples.event_count = earlier + count;
}

static uint32_t run_add_row(struct run *run, uint32_t stack, uint32_t labels, int64_t time_ns)
{
    struct sample_table *table = &run->samples;
    if (table->stacks.len >= NO_ID)
        memory_exhausted();
    if (run->needs.events)
        VEC_PUSH(&table->times_ns, time_ns);
    VEC_PUSH(&table->stacks, stack);
    VEC_PUSH(&table->label_sets, labels);
    run_note_growth(run);
    return (uint32_t)table->stacks.len - 1;
}

void run_expect_sample(const struct run *run, uint32_t stack, uint32_t labels)
{
    index_prefetch(&run->samples.row_index.index, hash_pair(stack, labels));
}

uint32_t run_add_summed_sample(struct run *run, uint32_t stack, uint32_t labels)
{
    struct sample_table *table = &run->samples;
    uint64_t hash = hash_pair(stack, labels);
    if (lazy_index_prepare(&table->row_index, stack)) {
        const struct index *index = &table->row_index.index;
        struct index_probe probe = index_probe(index, hash);
        for (uint32_t row; index_next(index, &probe, &row);)
            if (table->stacks.items[row] == stack && table->label_sets.items[row] == labels)
                return row;
    }
    lazy_index_add(&table->row_index, stack, hash, table->stacks.len);
    return run_add_row(run, stack, labels, NO_TIME);
}

uint32_t run_add_sample(struct run *run, uint32_t stack, uint32_t labels, int64_t time_ns)
{
    if (time_ns == NO_TIME && run->needs.time.is_set) {
        run->samples.dropped_untimed = true;
        return NO_ID;
    }
    if (time_ns != NO_TIME && !samples_accept_time(&run->samples, run->needs.time, time_ns))
        return NO_ID;
    return run->needs.events ? run_add_row(run, stack, labels, time_ns)
                             : run_add_summed_sample(run, stack, labels);
}

uint32_t run_add_untimed_sample(struct run *run, uint32_t stack, uint32_t labels)
{
    return run->needs.time.is_set ? run_add_sample(run, stack, labels, NO_TIME)
                                  : run_add_summed_sample(run, stack, labels);
}

static void metric_add(struct sample_table *table, struct metric *metric, uint32_t row,
                       union value amount)
{
    if (UNLIKELY(table->is_too_sparse))
        return;
    table->value_count++;
    if (row == NO_ID || value_is_zero(amount, metric->is_real))
        return;
    if (row == metric->values.len)
        VEC_PUSH(&metric->values, {0});
    else if (row > metric->values.len)
        VEC_RESIZE(&metric->values, (size_t)row + 1, 0);
    value_add(&metric->values.items[row], amount, metric->is_real);
    if (!value_add_magnitude(&metric->magnitude, amount, metric->is_real))
        metric->has_overflowed = true;
}

void run_add_whole(struct run *run, uint32_t row, uint32_t metric, int64_t amount)
{
    struct metric *column = &run->samples.metrics.items[metric];
    metric_add(&run->samples, column, row,
               column->is_real ? (union value){.real = (double)amount}
                               : (union value){.whole = amount});
}

void run_add_real(struct run *run, uint32_t row, uint32_t metric, double amount)
{
    run_make_metric_real(run, metric);
    metric_add(&run->samples, &run->samples.metrics.items[metric], row,
               (union value){.real = amount});
}

void run_add_number(struct run *run, uint32_t row, uint32_t metric, double amount)
{
    if (fabs(amount) < 0x1p63 && amount == trunc(amount))
        run_add_whole(run, row, metric, (int64_t)amount);
    else
        run_add_real(run, row, metric, amount);
}

void run_drop_samples(struct run *run)
{
    struct sample_table *table = &run->samples;
    table->stacks.len = table->label_sets.len = table->times_ns.len = 0;
    lazy_index_deinit(&table->row_index);
    VEC_EACH (metric, &table->metrics)
        metric->values.len = 0;
    tick_log_clear(&run->system.readings);
}

static int compare_row_times(const void *first, const void *second, void *times_ns)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const int64_t *times = times_ns;
    return times[a] != times[b] ? COMPARE(times[a], times[b]) : COMPARE(a, b);
}

void run_rows_by_time(const struct run *run, id_list *rows)
{
    const struct sample_table *table = &run->samples;
    bool is_sorted = true;
    VEC_RESIZE(rows, table->stacks.len, 0);
    for (uint32_t row = 0; row < rows->len; row++) {
        rows->items[row] = row;
        is_sorted &= !row || samples_time(table, row - 1) <= samples_time(table, row);
    }
    if (!is_sorted)
        qsort_r(rows->items, rows->len, sizeof *rows->items, compare_row_times,
                table->times_ns.items);
}

struct error *run_check_values(const struct run *run)
{
    if (run->samples.is_too_sparse) {
        AUTO_FREE char *what = memory_printf("its %zu metrics, each with a value for every sample",
                                             run->samples.metrics.len);
        return error_at(what, check_density(run));
    }
    VEC_EACH (metric, &run->samples.metrics)
        if (metric->has_overflowed)
            return error_new(ERROR_BAD_INPUT, "the values of '%s' add up to more than 64 bits hold",
                             run_string(run, metric->name).ptr);
    return NULL;
}

// perf puts modifiers after a colon ("cycles:u") and terms between slashes ("cycles/freq=99/u").
static struct str event_without_modifiers(struct str name)
{
    const char *slash = str_find_char(name, '/');
    if (slash) {
        struct str rest = str_between(slash + 1, str_end(name));
        struct str first_term = str_take_until(&rest, '/');
        first_term = str_take_until(&first_term, ',');
        bool is_under_pmu = first_term.len && !str_find_char(first_term, '=') &&
                            (str_starts_with(name, "cpu/") || str_starts_with(name, "cpu_"));
        if (is_under_pmu) // "cpu_core/cycles/"
            name = first_term;
        else if (!str_starts_with(name, "cpu/"))
            name = str_between(name.ptr, slash);
    }
    const char *colon = str_find_last_char(name, ':');
    if (!colon)
        return name;
    for (const char *at = colon + 1; at < str_end(name); at++)
        if (!str_find_char(STR("ukhIGHpPSDWebR"), *at))
            return name;
    return str_between(name.ptr, colon);
}

struct str metric_common_name(struct str name)
{
    struct str event = event_without_modifiers(name);
    return str_is(event, "cpu-clock") || str_is(event, "task-clock") ? STR("cpu") : event;
}

uint32_t run_find_metric(const struct run *run, struct str name)
{
    uint32_t found = NO_ID;
    for (uint32_t id = 0; id < run->samples.metrics.len; id++) {
        struct str own = run_string(run, run->samples.metrics.items[id].name);
        if (str_equal(own, name))
            return id;
        if (found == NO_ID && (str_equal(event_without_modifiers(own), name) ||
                               str_equal(metric_common_name(own), name)))
            found = id;
    }
    return found;
}
