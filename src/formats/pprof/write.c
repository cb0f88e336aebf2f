// Writes a profile as pprof's protobuf, in any of the three variants. Only the locations and
// strings that samples use are written, so the tables come after the samples.

#include <math.h>

#include "base/context.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "formats/common/export.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/proto.h"
#include "formats/pprof/write_tables.h"

const char *const pprof_variant_words[] = {"plain", "label", "breakdown", NULL};

// Entries that agree in all but `order` make one sample.
struct entry {
    uint32_t stack, rank; // the rank is the stack's place in a walk of the tree
    uint32_t labels;      // in `sample_labels`
    bool is_event;        // its time will be written
    uint32_t order;       // its place in `rows`
};

// The two halves of a label set of the profile, as ids of their encoded fields.
struct split_labels {
    bool is_known;
    uint32_t of_sample, of_event;
};

struct pprof_writer {
    const struct profile *profile;
    const struct write_options *options;
    struct buffer *out;
    struct pprof_tables tables;
    id_list rows; // by time
    VEC(struct entry) entries;
    struct intern_table sample_labels, event_labels; // the latter's ids are the label sets'
    VEC(struct split_labels) splits[2];              // by whether events are summed, then by set
    struct intern_table lost_keys;                   // each the id of a string

    // Scratch.
    struct buffer of_sample, of_event;
    number_list numbers, totals, ticks, label_sets;
};

static void pprof_writer_deinit(struct pprof_writer *writer)
{
    pprof_tables_deinit(&writer->tables);
    VEC_FREE(&writer->rows);
    VEC_FREE(&writer->entries);
    intern_deinit(&writer->sample_labels);
    intern_deinit(&writer->event_labels);
    VEC_FREE(&writer->splits[false]);
    VEC_FREE(&writer->splits[true]);
    intern_deinit(&writer->lost_keys);
    buffer_deinit(&writer->of_sample);
    buffer_deinit(&writer->of_event);
    VEC_FREE(&writer->numbers);
    VEC_FREE(&writer->totals);
    VEC_FREE(&writer->ticks);
    VEC_FREE(&writer->label_sets);
}

// A label such as a trace id is nearly unique to its event, and keeping it would sum nothing.
static bool survives_summing(const struct pprof_writer *writer, struct str key)
{
    struct str kept = str_of(writer->options->kept_labels ? writer->options->kept_labels : "");
    return str_list_has(STR(LABEL_COMM "," LABEL_PID "," LABEL_TID "," LABEL_CPU "," LABEL_STATE),
                        key) ||
           str_list_has(profile_string(writer->profile, writer->profile->default_root), key) ||
           str_list_has(kept, key) || str_is(kept, "all");
}

static struct split_labels split_labels(struct pprof_writer *writer, uint32_t set, bool is_summed)
{
    struct split_labels *split = &writer->splits[is_summed].items[set];
    if (split->is_known)
        return *split;
    writer->of_sample.len = writer->of_event.len = 0;
    struct label_set labels = profile_labels(writer->profile, set);
    for (size_t i = 0; i < labels.len; i++) {
        const struct label *label = &labels.items[i];
        struct str key = profile_string(writer->profile, label->key);
        if (!is_summed || survives_summing(writer, key))
            pprof_tables_put_label(&writer->tables, &writer->of_sample, SAMPLE_LABEL, label);
        else if (writer->options->variant == VARIANT_BREAKDOWN)
            pprof_tables_put_label(&writer->tables, &writer->of_event, LABEL_SET_LABEL, label);
        else
            intern_add_array(&writer->lost_keys, &label->key, 1, sizeof label->key);
    }
    split->is_known = true;
    split->of_sample = intern_add(&writer->sample_labels, buffer_str(&writer->of_sample));
    split->of_event = intern_add(&writer->event_labels, buffer_str(&writer->of_event));
    return *split;
}

static int compare_samples(const struct entry *a, const struct entry *b)
{
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->labels != b->labels ? COMPARE(a->labels, b->labels)
                                  : COMPARE(a->is_event, b->is_event);
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    int order = compare_samples(a, b);
    return order ? order : COMPARE(a->order, b->order);
}

static void list_entries(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    enum pprof_variant variant = writer->options->variant;
    VEC_RESIZE(&writer->splits[false], intern_count(&profile->labels.sets), 0);
    VEC_RESIZE(&writer->splits[true], intern_count(&profile->labels.sets), 0);
    // Neighbours in this order share most of their frames, which compresses and reads better.
    AUTO_FREE uint32_t *ranks = stacks_new_places(&profile->stacks);
    profile_rows_by_time(profile, &writer->rows);
    for (uint32_t order = 0; order < writer->rows.len; order++) {
        uint32_t row = writer->rows.items[order];
        bool has_time = samples_time(&profile->samples, row) != NO_TIME;
        struct split_labels labels = split_labels(writer, profile->samples.label_sets.items[row],
                                                  has_time && variant != VARIANT_LABEL);
        uint32_t stack = profile->samples.stacks.items[row];
        VEC_PUSH(&writer->entries, {stack, ranks[stack], labels.of_sample,
                                    has_time && variant != VARIANT_PLAIN, order});
    }
    if (writer->entries.len)
        qsort(writer->entries.items, writer->entries.len, sizeof(struct entry), compare_entries);
}

// How many entries, from this one on, make one sample.
static size_t sample_size(const struct pprof_writer *writer, size_t first)
{
    const struct entry *entries = writer->entries.items;
    size_t end = first + 1;
    if (!entries[first].is_event || writer->options->variant == VARIANT_BREAKDOWN)
        while (end < writer->entries.len && !compare_samples(&entries[first], &entries[end]))
            end++;
    return end - first;
}

static void number_locations(struct pprof_writer *writer)
{
    number_list uses = {0};
    VEC_RESIZE(&uses, writer->profile->stacks.nodes.len, 0);
    for (size_t i = 0; i < writer->entries.len; i += sample_size(writer, i))
        uses.items[writer->entries.items[i].stack]++;
    pprof_tables_number_locations(&writer->tables, &uses);
    VEC_FREE(&uses);
}

static uint32_t row_of(const struct pprof_writer *writer, const struct entry *entry)
{
    return writer->rows.items[entry->order];
}

static struct error *check_size(const struct pprof_writer *writer, const struct limits *limits)
{
    CLEANUP(id_list_deinit) id_list rows = {0};
    for (size_t i = 0; i < writer->entries.len; i += sample_size(writer, i))
        VEC_PUSH(&rows, row_of(writer, &writer->entries.items[i]));
    struct row_shape shape = {.fixed_size = writer->profile->samples.metrics.len};
    return export_check_size(writer->profile, &rows, shape, limits);
}

static int64_t whole_value(const struct pprof_writer *writer, size_t metric,
                           const struct entry *entry)
{
    const struct metric *column = &writer->profile->samples.metrics.items[metric];
    union value value = metric_value(column, row_of(writer, entry));
    return column->is_float ? llround(value.floating * writer->tables.factors.items[metric])
                            : value.integer;
}

static uint64_t ticks_of(const struct pprof_writer *writer, const struct entry *entry)
{
    const struct sample_table *samples = &writer->profile->samples;
    return (uint64_t)(samples_time(samples, row_of(writer, entry)) - samples->start_ns);
}

// Fills `numbers` with the events' values, or empties it if they are equal shares.
static void list_uneven_values(struct pprof_writer *writer, size_t metric,
                               const struct entry *events, size_t count)
{
    bool are_shares = true;
    writer->numbers.len = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = whole_value(writer, metric, &events[i]);
        are_shares &= value == equal_share((int64_t)writer->totals.items[metric], count, i);
        VEC_PUSH(&writer->numbers, (uint64_t)value);
    }
    if (are_shares)
        writer->numbers.len = 0;
}

static void put_breakdowns(struct pprof_writer *writer, const struct entry *events, size_t count)
{
    uint32_t any_label_set = 0;
    writer->ticks.len = writer->label_sets.len = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t set = writer->profile->samples.label_sets.items[row_of(writer, &events[i])];
        uint32_t label_set = split_labels(writer, set, true).of_event;
        any_label_set |= label_set;
        VEC_PUSH(&writer->ticks, ticks_of(writer, &events[i]));
        VEC_PUSH(&writer->label_sets, label_set);
    }
    size_t needed = writer->totals.len; // trailing metrics with equal shares need none
    for (; needed > 1; needed--) {
        list_uneven_values(writer, needed - 1, events, count);
        if (writer->numbers.len)
            break;
    }
    for (size_t metric = 0; metric < needed; metric++) {
        list_uneven_values(writer, metric, events, count);
        size_t start = proto_begin(writer->out, SAMPLE_BREAKDOWN);
        proto_put_numbers(writer->out, BREAKDOWN_TICKS, &writer->ticks);
        proto_put_numbers(writer->out, BREAKDOWN_VALUE, &writer->numbers);
        if (any_label_set)
            proto_put_numbers(writer->out, BREAKDOWN_LABEL_SET, &writer->label_sets);
        proto_end(writer->out, start);
    }
}

static void put_time_label(struct pprof_writer *writer, const struct entry *event)
{
    uint64_t values[LABEL_FIELD_COUNT] = {[LABEL_NUMBER] = ticks_of(writer, event)};
    values[LABEL_KEY] = pprof_tables_text(&writer->tables, STR(TIME_LABEL));
    // The proposal gives this label no unit. But pprof ignores a label with neither value nor unit.
    if (!values[LABEL_NUMBER])
        values[LABEL_UNIT] = pprof_tables_text(&writer->tables, STR(UNIT_NANOSECONDS));
    proto_put_flat(writer->out, SAMPLE_LABEL, values, LABEL_FIELD_COUNT);
}

static void put_sample(struct pprof_writer *writer, const struct entry *entries, size_t count)
{
    const struct stack_node *nodes = writer->profile->stacks.nodes.items;
    writer->numbers.len = writer->totals.len = 0;
    for (uint32_t stack = entries->stack; stack != EMPTY_STACK; stack = nodes[stack].parent)
        VEC_PUSH(&writer->numbers, writer->tables.location_ids.items[nodes[stack].item]);
    VEC_RESIZE(&writer->totals, writer->profile->samples.metrics.len, 0);
    for (size_t metric = 0; metric < writer->totals.len; metric++)
        for (size_t i = 0; i < count; i++)
            writer->totals.items[metric] += (uint64_t)whole_value(writer, metric, &entries[i]);

    size_t start = proto_begin(writer->out, PROFILE_SAMPLE);
    proto_put_numbers(writer->out, SAMPLE_LOCATION, &writer->numbers);
    proto_put_numbers(writer->out, SAMPLE_VALUE, &writer->totals);
    buffer_add(writer->out, intern_get(&writer->sample_labels, entries->labels));
    if (entries->is_event && writer->options->variant == VARIANT_LABEL)
        put_time_label(writer, entries);
    else if (entries->is_event)
        put_breakdowns(writer, entries, count);
    proto_end(writer->out, start);
}

static void put_label_sets(struct pprof_writer *writer)
{
    for (uint32_t id = 1; id < intern_count(&writer->event_labels); id++) {
        size_t start = proto_begin(writer->out, PROFILE_LABEL_SET);
        proto_put_number(writer->out, LABEL_SET_ID, id);
        buffer_add(writer->out, intern_get(&writer->event_labels, id));
        proto_end(writer->out, start);
    }
}

// Times become distances from the start, which must fit 64 bits.
static struct error *check_times(const struct sample_table *samples)
{
    int64_t span_ns;
    if (samples->event_count &&
        (__builtin_sub_overflow(samples->first_ns, samples->start_ns, &span_ns) ||
         __builtin_sub_overflow(samples->last_ns, samples->start_ns, &span_ns)))
        return error_new("the events are too far apart in time for pprof");
    return NULL;
}

static void warn_of_summing(const struct pprof_writer *writer, struct warnings *warnings)
{
    uint64_t events = writer->profile->samples.event_count;
    if (events && writer->options->variant == VARIANT_PLAIN)
        warnings_add(warnings, WARNING_NOTE,
                     "plain pprof leaves out the times of %ju event%s; "
                     "%s label or breakdown keeps them",
                     (uintmax_t)events, number_plural(events), setting_name(SETTING_VARIANT));
    CLEANUP(buffer_deinit) struct buffer keys = {0};
    VEC_EACH (key, &writer->lost_keys.list)
        buffer_printf(
            &keys, "%s%s", keys.len ? "," : "",
            profile_string(writer->profile, *(const uint32_t *)(const void *)key->ptr).ptr);
    if (keys.len)
        warnings_add(warnings, WARNING_NOTE,
                     "summing the events leaves out labels; %s %s keeps them",
                     setting_name(SETTING_KEEP_LABELS), buffer_c_str(&keys));
}

struct error *pprof_encode(const struct profile *profile, const struct write_options *options,
                           struct buffer *out, struct context *context)
{
    TRY(check_times(&profile->samples));
    CLEANUP(pprof_writer_deinit)
    struct pprof_writer writer = {
        .profile = profile, .options = options, .out = out, .tables = {.profile = profile}};
    TRY(pprof_tables_choose_factors(&writer.tables));
    bool has_events = profile->samples.event_count;
    pprof_tables_put_header(&writer.tables, has_events && options->variant == VARIANT_BREAKDOWN,
                            out, &context->warnings);
    if (has_events && options->variant == VARIANT_LABEL) // early, for a short index
        pprof_tables_text(&writer.tables, STR(TIME_LABEL));
    list_entries(&writer);
    TRY(check_size(&writer, context->limits));
    number_locations(&writer);
    for (size_t i = 0, count; i < writer.entries.len; i += count) {
        count = sample_size(&writer, i);
        put_sample(&writer, &writer.entries.items[i], count);
    }
    put_label_sets(&writer);
    pprof_tables_put(&writer.tables, out, &context->warnings);
    warn_of_summing(&writer, &context->warnings);
    return NULL;
}
