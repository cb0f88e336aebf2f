// The part of profile.h that deals with samples and metrics.

#include "profile/profile.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/setting.h"

// A column takes room in every row, however few of them have a value.
static struct error *check_density(const struct profile *profile)
{
    enum { USUAL_INPUT_PER_VALUE = 32 }; // bytes
    const struct sample_table *table = &profile->samples;
    return limits_check_unpacked(profile->limits, table->value_count * USUAL_INPUT_PER_VALUE,
                                 table->stacks.len * table->metrics.len * sizeof(union value));
}

static void profile_note_growth(struct profile *profile)
{
    enum { FEW_METRICS = 64 };
    if (LIKELY(profile->samples.metrics.len <= FEW_METRICS) || profile->samples.is_too_sparse)
        return;
    struct error *err = check_density(profile);
    profile->samples.is_too_sparse = err;
    error_free(err);
}

bool metric_name_is_of_waiting(struct str name)
{
    return str_list_has(STR("off-cpu,lock,lock-wait,native-lock,park,wait,sleep,io"), name);
}

uint32_t profile_add_metric(struct profile *profile, struct str name, struct str unit)
{
    struct metric metric = {.name = profile_intern(profile, name), .counter = NO_ID};
    metric.unit = profile_intern(profile, unit);
    metric.is_elapsed =
        str_is(unit, UNIT_NANOSECONDS) &&
        (str_list_has(STR("wall,duration,lock-blame"), name) || metric_name_is_of_waiting(name));
    VEC_PUSH(&profile->samples.metrics, metric);
    profile_note_growth(profile);
    return (uint32_t)profile->samples.metrics.len - 1;
}

void profile_make_differential(struct profile *profile)
{
    profile->samples.before_metric = profile_add_metric(profile, STR("before"), STR(UNIT_COUNT));
    profile->samples.default_metric = profile_add_metric(profile, STR("after"), STR(UNIT_COUNT));
}

void profile_restore_differential(struct profile *profile)
{
    if (profile->samples.default_metric == 1 && profile_find_metric(profile, STR("before")) == 0 &&
        profile_find_metric(profile, STR("after")) == 1)
        profile->samples.before_metric = 0;
}

void profile_make_metric_float(struct profile *profile, uint32_t metric)
{
    struct metric *column = &profile->samples.metrics.items[metric];
    if (column->is_float)
        return;
    column->is_float = true;
    column->magnitude.floating = (double)column->magnitude.integer;
    VEC_EACH (value, &column->values)
        value->floating = (double)value->integer;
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

bool profile_ignores_times(const struct profile *profile)
{
    return !profile->needs.events && !profile->needs.time.is_set;
}

void profile_count_events(struct profile *profile, uint64_t count, int64_t first_ns,
                          int64_t last_ns)
{
    if (!count)
        return;
    uint64_t earlier = profile->samples.event_count;
    samples_accept_time(&profile->samples, profile->needs.time, first_ns);
    samples_accept_time(&profile->samples, profile->needs.time, last_ns);
    profile->samples.event_count = earlier + count;
}

static uint32_t profile_add_row(struct profile *profile, uint32_t stack, uint32_t labels,
                                int64_t time_ns)
{
    struct sample_table *table = &profile->samples;
    if (table->stacks.len >= NO_ID)
        memory_exhausted();
    if (profile->needs.events)
        VEC_PUSH(&table->times_ns, time_ns);
    VEC_PUSH(&table->stacks, stack);
    VEC_PUSH(&table->label_sets, labels);
    profile_note_growth(profile);
    return (uint32_t)table->stacks.len - 1;
}

void profile_expect_sample(const struct profile *profile, uint32_t stack, uint32_t labels)
{
    index_prefetch(&profile->samples.row_index.index, hash_pair(stack, labels));
}

uint32_t profile_add_summed_sample(struct profile *profile, uint32_t stack, uint32_t labels)
{
    struct sample_table *table = &profile->samples;
    uint64_t hash = hash_pair(stack, labels);
    if (lazy_index_prepare(&table->row_index, stack)) {
        const struct index *index = &table->row_index.index;
        struct index_probe probe = index_probe(index, hash);
        for (uint32_t row; index_next(index, &probe, &row);)
            if (table->stacks.items[row] == stack && table->label_sets.items[row] == labels)
                return row;
    }
    lazy_index_add(&table->row_index, stack, hash, table->stacks.len);
    return profile_add_row(profile, stack, labels, NO_TIME);
}

static uint32_t add_sample(struct profile *profile, uint32_t stack, uint32_t labels,
                           int64_t time_ns)
{
    if (time_ns != NO_TIME && !samples_accept_time(&profile->samples, profile->needs.time, time_ns))
        return NO_ID;
    return profile->needs.events ? profile_add_row(profile, stack, labels, time_ns)
                                 : profile_add_summed_sample(profile, stack, labels);
}

uint32_t profile_add_sample(struct profile *profile, uint32_t stack, uint32_t labels,
                            int64_t time_ns)
{
    if (!profile->needs.time.is_set)
        return add_sample(profile, stack, labels, time_ns);
    uint32_t row = time_ns == NO_TIME ? NO_ID : add_sample(profile, stack, labels, time_ns);
    profile->samples.dropped_untimed |= time_ns == NO_TIME;
    profile->samples.latest = (struct ranged_sample){stack, labels, row, time_ns};
    return row;
}

// Returns how much of the latest sample's length is in the time range. If that is any, `row`
// becomes the sample's, which is made now if the sample began before the range.
static int64_t cut_to_range(struct profile *profile, int64_t length_ns, uint32_t *row)
{
    struct sample_table *table = &profile->samples;
    struct ranged_sample *latest = &table->latest;
    if (latest->time_ns == NO_TIME || table->start_ns == NO_TIME)
        return 0;
    __int128_t origin_ns = table->start_ns, time_ns = latest->time_ns;
    __int128_t from_ns = MAX(time_ns, origin_ns + profile->needs.time.from_ns);
    __int128_t to_ns = MIN(time_ns + length_ns, origin_ns + profile->needs.time.to_ns);
    if (from_ns >= to_ns || from_ns > INT64_MAX)
        return 0;
    if (latest->row == NO_ID) {
        table->out_of_range--;
        latest->row = add_sample(profile, latest->stack, latest->labels, (int64_t)from_ns);
    }
    *row = latest->row;
    return (int64_t)(to_ns - from_ns);
}

uint32_t profile_add_untimed_sample(struct profile *profile, uint32_t stack, uint32_t labels)
{
    return profile->needs.time.is_set ? profile_add_sample(profile, stack, labels, NO_TIME)
                                      : profile_add_summed_sample(profile, stack, labels);
}

static void metric_add(struct sample_table *table, struct metric *metric, uint32_t row,
                       union value amount)
{
    if (UNLIKELY(table->is_too_sparse))
        return;
    table->value_count++;
    if (row == NO_ID || value_is_zero(amount, metric->is_float))
        return;
    if (row == metric->values.len)
        VEC_PUSH(&metric->values, {0});
    else if (row > metric->values.len)
        VEC_RESIZE(&metric->values, (size_t)row + 1, 0);
    value_add(&metric->values.items[row], amount, metric->is_float);
    if (!value_add_magnitude(&metric->magnitude, amount, metric->is_float))
        metric->has_overflowed = true;
}

void profile_add_integer(struct profile *profile, uint32_t row, uint32_t metric, int64_t amount)
{
    struct metric *column = &profile->samples.metrics.items[metric];
    if (UNLIKELY(profile->needs.time.is_set) && column->is_elapsed && amount > 0)
        amount = cut_to_range(profile, amount, &row);
    metric_add(&profile->samples, column, row,
               column->is_float ? (union value){.floating = (double)amount}
                                : (union value){.integer = amount});
}

void profile_add_float(struct profile *profile, uint32_t row, uint32_t metric, double amount)
{
    profile_make_metric_float(profile, metric);
    struct metric *column = &profile->samples.metrics.items[metric];
    if (profile->needs.time.is_set && column->is_elapsed && amount > 0 && amount < 0x1p63)
        amount = fmin(amount, (double)cut_to_range(profile, (int64_t)ceil(amount), &row));
    metric_add(&profile->samples, column, row, (union value){.floating = amount});
}

void profile_add_number(struct profile *profile, uint32_t row, uint32_t metric, double amount)
{
    if (fabs(amount) < 0x1p63 && amount == trunc(amount))
        profile_add_integer(profile, row, metric, (int64_t)amount);
    else
        profile_add_float(profile, row, metric, amount);
}

void profile_drop_samples(struct profile *profile)
{
    struct sample_table *table = &profile->samples;
    table->stacks.len = table->label_sets.len = table->times_ns.len = 0;
    lazy_index_deinit(&table->row_index);
    VEC_EACH (metric, &table->metrics)
        metric->values.len = 0;
    tick_log_clear(&profile->system.readings);
}

static int compare_row_times(const void *first, const void *second, void *times_ns)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const int64_t *times = times_ns;
    return times[a] != times[b] ? COMPARE(times[a], times[b]) : COMPARE(a, b);
}

void profile_rows_by_time(const struct profile *profile, id_list *rows)
{
    const struct sample_table *table = &profile->samples;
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

struct error *profile_check_values(const struct profile *profile)
{
    if (profile->samples.is_too_sparse) {
        AUTO_FREE char *what = memory_printf("its %zu metrics, each with a value for every sample",
                                             profile->samples.metrics.len);
        return error_at(what, check_density(profile));
    }
    VEC_EACH (metric, &profile->samples.metrics)
        if (metric->has_overflowed)
            return error_new("the values of '%s' add up to more than 64 bits hold",
                             profile_string(profile, metric->name).ptr);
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

uint32_t profile_find_metric(const struct profile *profile, struct str name)
{
    uint32_t found = NO_ID;
    for (uint32_t id = 0; id < profile->samples.metrics.len; id++) {
        struct str own = profile_string(profile, profile->samples.metrics.items[id].name);
        if (str_equal(own, name))
            return id;
        if (found == NO_ID && (str_equal(event_without_modifiers(own), name) ||
                               str_equal(metric_common_name(own), name)))
            found = id;
    }
    return found;
}

bool metric_name_counts_samples(struct str name)
{
    return str_is(name, METRIC_SAMPLES) || str_is(name, "before") || str_is(name, "after");
}

struct metric_kind profile_metric_kind(const struct profile *profile, uint32_t metric)
{
    const struct metric *metrics = profile->samples.metrics.items, *own = &metrics[metric];
    struct metric_kind kind = {profile_string(profile, own->name),
                               profile_string(profile, own->unit)};
    if (own->counter == NO_ID) {
        kind.counts_samples = metric_name_counts_samples(kind.name);
    } else {
        kind.is_event = own->counter != metric;
        kind.counts_samples =
            !own->is_float && own->magnitude.integer == metrics[own->counter].magnitude.integer;
    }
    return kind;
}

// Any time can be added to any time, but cycles can't be added to cache misses.
static bool can_be_added(struct metric_kind a, struct metric_kind b)
{
    if (!str_equal(a.unit, b.unit))
        return false;
    if (!str_is(a.unit, UNIT_COUNT) ||
        str_equal(metric_common_name(a.name), metric_common_name(b.name)))
        return true;
    return a.counts_samples && b.counts_samples && !(a.is_event && b.is_event);
}

struct error *profile_match_metric(const struct profile *profile, struct metric_kind earlier,
                                   bool was_asked_for, uint32_t *metric)
{
    // Two recordings of the same events may have met them in different orders.
    uint32_t namesake = profile_find_metric(profile, earlier.name);
    if (!was_asked_for && namesake != NO_ID && !str_is(earlier.name, METRIC_SAMPLES) &&
        can_be_added(profile_metric_kind(profile, namesake), earlier))
        *metric = namesake;
    struct metric_kind own = profile_metric_kind(profile, *metric);
    if (can_be_added(own, earlier))
        return NULL;
    return error_new("its metric %.*s (%.*s) doesn't go with %.*s (%.*s) of the inputs before it; "
                     "choose one that all have with %s",
                     STR_ARGS(own.name), STR_ARGS(own.unit), STR_ARGS(earlier.name),
                     STR_ARGS(earlier.unit), setting_name(SETTING_METRIC));
}
