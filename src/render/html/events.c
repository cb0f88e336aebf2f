#include "render/html/events.h"

#include "base/memory.h"
#include "render/html/waiting.h"

// Traces.

struct keyed_row {
    uint64_t key; // its root, and then its stack's place
    uint32_t row;
};

// Gives one for each of the profile's rows.
static struct keyed_row *sort_rows(struct report_code *code)
{
    const struct profile *profile = code->profile;
    const struct sample_table *samples = &profile->samples;
    size_t set_count = intern_count(&profile->labels.sets);
    AUTO_FREE struct keyed_row *by_set = NEW(struct keyed_row, set_count);
    for (uint32_t set = 0; set < set_count; set++)
        by_set[set] = (struct keyed_row){(uint64_t)report_code_root(code, set) << 32};

    AUTO_FREE uint32_t *places = stacks_new_places(&profile->stacks);
    struct keyed_row *rows = NEW(struct keyed_row, samples->stacks.len);
    for (uint32_t row = 0; row < samples->stacks.len; row++) {
        rows[row] = by_set[samples->label_sets.items[row]];
        rows[row].key |= places[samples->stacks.items[row]];
        rows[row].row = row;
    }
    sort_by_key(rows, samples->stacks.len, sizeof *rows);
    return rows;
}

// Fills zeroed traces from the code's profile, and adds their roots and stacks to the code.
static void report_traces_make(struct report_traces *traces, struct report_code *code)
{
    const id_list *profile_stacks = &code->profile->samples.stacks;
    AUTO_FREE struct keyed_row *rows = sort_rows(code);
    CLEANUP(id_list_deinit) id_list latest = {0}; // by the page's stack: its latest trace
    VEC_RESIZE(&traces->of_row, profile_stacks->len, 0);
    for (const struct keyed_row *at = rows; at < rows + profile_stacks->len; at++) {
        uint32_t root = (uint32_t)(at->key >> 32);
        uint32_t stack = report_code_stack(code, profile_stacks->items[at->row]);
        VEC_RESIZE(&latest, code->stacks.nodes.len, 0xff);
        uint32_t *trace = &latest.items[stack];
        if (*trace == NO_ID || traces->roots.items[*trace] != root) {
            *trace = (uint32_t)traces->stacks.len;
            VEC_PUSH(&traces->roots, root);
            VEC_PUSH(&traces->stacks, stack);
        }
        traces->of_row.items[at->row] = *trace;
    }
}

static void report_traces_deinit(struct report_traces *traces)
{
    VEC_FREE(&traces->roots);
    VEC_FREE(&traces->stacks);
    VEC_FREE(&traces->of_row);
}

// Puts "traces".
static void report_traces_put(const struct report_traces *traces, struct report_data *data)
{
    json_begin_object(&data->json, "traces");
    json_put_integer(&data->json, "count", (int64_t)traces->stacks.len);
    report_data_put_near_ids(data, "root", &traces->roots);
    report_data_put_near_ids(data, "stack", &traces->stacks);
    json_end_object(&data->json);
}

// Events.

// However many events there are, the page is left this much of a time axis.
enum { MIN_BUCKETS = 100, SHORTEST_BUCKET_NS = 1000 };

// The events that have a time, in its order.
struct timed_rows {
    const struct sample_table *samples;
    const uint32_t *rows;
    size_t count;
    id_list kinds; // by place: events of a kind can be summed
    size_t kind_count;
};

static void timed_rows_deinit(struct timed_rows *timed)
{
    VEC_FREE(&timed->kinds);
}

static int64_t time_at(const struct timed_rows *timed, size_t place)
{
    return timed->samples->times_ns.items[timed->rows[place]];
}

static void sort_into_kinds(struct timed_rows *timed, const id_list *trace_of_row,
                            const id_list *is_waiting)
{
    CLEANUP(intern_deinit) struct intern_table keys = {0};
    for (size_t place = 0; place < timed->count; place++) {
        uint32_t row = timed->rows[place];
        uint32_t key[] = {trace_of_row->items[row], timed->samples->label_sets.items[row],
                          is_waiting->items[row]};
        VEC_PUSH(&timed->kinds, intern_add_array(&keys, key, COUNT_OF(key), sizeof *key));
    }
    timed->kind_count = intern_count(&keys);
}

static int64_t bucket_of(int64_t time_ns, int64_t bucket_ns)
{
    return time_ns / bucket_ns - (time_ns % bucket_ns < 0);
}

// Numbers the sums that buckets of this length give, and returns their count.
static size_t number_sums(const struct timed_rows *timed, int64_t bucket_ns, id_list *sum_of_place)
{
    CLEANUP(id_list_deinit) id_list latest = {0}; // by kind: one more than its latest sum
    VEC_RESIZE(&latest, timed->kind_count, 0);
    VEC_RESIZE(sum_of_place, timed->count, 0);
    uint32_t count = 0, bucket_start = 0;
    int64_t bucket = INT64_MIN;
    for (size_t place = 0; place < timed->count; place++) {
        int64_t own = bucket_of(time_at(timed, place), bucket_ns);
        if (own != bucket)
            bucket_start = count;
        bucket = own;
        uint32_t *sum = &latest.items[timed->kinds.items[place]];
        if (*sum <= bucket_start)
            *sum = ++count;
        sum_of_place->items[place] = *sum - 1;
    }
    return count;
}

// Tries 1, 2 and 5 times each power of ten, so that buckets end on round times.
static int64_t choose_buckets(const struct timed_rows *timed, size_t budget, id_list *sum_of_place)
{
    static const int64_t steps[] = {1, 2, 5, 10};
    int64_t longest_ns =
        time_at(timed, timed->count - 1) / MIN_BUCKETS - time_at(timed, 0) / MIN_BUCKETS;
    for (int64_t power = SHORTEST_BUCKET_NS;; power *= 10)
        for (size_t i = 0; i + 1 < COUNT_OF(steps); i++)
            if (number_sums(timed, steps[i] * power, sum_of_place) <= budget ||
                steps[i + 1] * power > longest_ns)
                return steps[i] * power;
}

void report_events_make(struct report_events *events, struct report_code *code, size_t budget)
{
    const struct sample_table *samples = &code->profile->samples;
    CLEANUP(id_list_deinit) id_list rows = {0};
    CLEANUP(id_list_deinit) id_list is_waiting = {0};
    events->profile = code->profile;
    profile_rows_by_time(code->profile, &rows);
    report_traces_make(&events->traces, code);
    report_find_waiting(code->profile, &is_waiting);

    size_t untimed = 0;
    while (untimed < rows.len && samples_time(samples, rows.items[untimed]) == NO_TIME)
        untimed++;
    CLEANUP(id_list_deinit) id_list sum_of_place = {0};
    if (rows.len - untimed > budget) {
        CLEANUP(timed_rows_deinit)
        struct timed_rows timed = {samples, rows.items + untimed, rows.len - untimed};
        sort_into_kinds(&timed, &events->traces.of_row, &is_waiting);
        events->bucket_ns = choose_buckets(&timed, budget, &sum_of_place);
    }

    int64_t bucket_ns = events->bucket_ns;
    VEC_RESIZE(&events->sample_of_row, rows.len, 0);
    for (size_t at = 0; at < rows.len; at++) {
        uint32_t row = rows.items[at];
        size_t sample =
            sum_of_place.len && at >= untimed ? untimed + sum_of_place.items[at - untimed] : at;
        events->sample_of_row.items[row] = (uint32_t)sample;
        if (sample < events->trace_ids.len)
            continue;
        VEC_PUSH(&events->trace_ids, events->traces.of_row.items[row]);
        VEC_PUSH(&events->label_sets, samples->label_sets.items[row]);
        VEC_PUSH(&events->is_waiting, is_waiting.items[row]);
        if (at < untimed)
            continue;
        int64_t time_ns = MAX(samples_time(samples, row), INT64_MIN / 2);
        VEC_PUSH(&events->times_ns,
                 {.integer = bucket_ns ? bucket_of(time_ns, bucket_ns) * bucket_ns : time_ns});
    }
}

void report_events_deinit(struct report_events *events)
{
    report_traces_deinit(&events->traces);
    VEC_FREE(&events->trace_ids);
    VEC_FREE(&events->label_sets);
    VEC_FREE(&events->is_waiting);
    VEC_FREE(&events->times_ns);
    VEC_FREE(&events->sample_of_row);
}

// Replaces the contents of `values` by each sample's value of a metric.
static void sum_by_sample(const struct report_events *events, const struct metric *metric,
                          value_list *values)
{
    values->len = 0;
    VEC_RESIZE(values, events->trace_ids.len, 0);
    for (size_t row = 0; row < metric->values.len; row++)
        value_add(&values->items[events->sample_of_row.items[row]], metric->values.items[row],
                  metric->is_float);
}

static void put_metric_id(struct json_writer *json, const char *key, uint32_t metric)
{
    if (metric == NO_ID)
        json_put_null(json, key);
    else
        json_put_integer(json, key, metric);
}

static void put_metrics(const struct report_events *events, struct report_data *data)
{
    const struct profile *profile = events->profile;
    struct json_writer *json = &data->json;
    CLEANUP(value_list_deinit) value_list values = {0};
    json_begin_array(json, "metrics");
    VEC_EACH (metric, &profile->samples.metrics) {
        json_begin_object(json, NULL);
        json_put_str(json, "name", profile_string(profile, metric->name));
        json_put_str(json, "unit", profile_string(profile, metric->unit));
        put_metric_id(json, "counter", metric->counter);
        json_put_bool(json, "isElapsed", metric->is_elapsed);
        sum_by_sample(events, metric, &values);
        report_data_put_values(data, "values", &values, metric->is_float);
        json_end_object(json);
    }
    json_end_array(json);
    json_put_integer(json, "defaultMetric", profile->samples.default_metric);
}

static uint32_t find_length_metric(const struct profile *profile)
{
    const char *own =
        profile_string(profile,
                       profile->samples.metrics.items[profile->samples.default_metric].name)
            .ptr;
    const char *const names[] = {"wall", "cpu", own};
    uint32_t metric = NO_ID;
    for (size_t i = 0; i < COUNT_OF(names) && metric == NO_ID; i++)
        metric = report_time_metric(profile, names[i]);
    return metric;
}

// The latest time that any event reaches.
static double find_end_ns(const struct report_events *events, int64_t stated_ns)
{
    const struct sample_table *samples = &events->profile->samples;
    if (!events->times_ns.len)
        return 0;
    double end_ns = (double)VEC_LAST(&events->times_ns).integer + (double)MAX(events->bucket_ns, 1);
    VEC_EACH (metric, &samples->metrics)
        for (size_t row = 0; metric->is_elapsed && row < metric->values.len; row++)
            if (samples_time(samples, row) != NO_TIME)
                end_ns =
                    fmax(end_ns, (double)samples_time(samples, row) +
                                     value_as_float(metric_value(metric, row), metric->is_float));
    return fmax(end_ns, (double)stated_ns);
}

void report_events_put(const struct report_events *events, int64_t end_ns, struct report_data *data)
{
    put_metrics(events, data);
    report_traces_put(&events->traces, data);
    struct json_writer *json = &data->json;
    size_t untimed = events->trace_ids.len - events->times_ns.len;
    json_begin_object(json, "samples");
    json_put_integer(json, "count", (int64_t)events->trace_ids.len);
    report_data_put_ids(data, "trace", &events->trace_ids);
    report_data_put_ids(data, "labelSet", &events->label_sets);
    report_data_put_bytes(data, "isWaiting", &events->is_waiting);
    json_put_integer(json, "firstTimed", (int64_t)untimed);
    report_data_put_times(data, "timeNs", &events->times_ns, untimed);
    json_put_float(json, "endNs", find_end_ns(events, end_ns));
    put_metric_id(json, "lengthMetric", find_length_metric(events->profile));
    json_put_integer(json, "bucketNs", events->bucket_ns);
    json_put_integer(json, "eventCount", (int64_t)events->profile->samples.event_count);
    json_end_object(json);
}
