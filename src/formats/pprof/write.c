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
#include "profile/profile.h"

// What samples refer to, gathered while they are written.
struct pprof_tables {
    const struct profile *profile;
    struct intern_table strings;   // ids are the file's
    id_list string_ids;            // by the profile's id; 0 until it is first used
    id_list location_ids;          // by the profile's id; 0 if no sample has it
    id_list locations;             // the profile's ids, in the file's order
    struct intern_table functions; // each its fields, and then its naming
    VEC(double) factors;           // by metric: what makes its values whole
    uint32_t lost_flags;           // of frames
};

static void pprof_tables_deinit(struct pprof_tables *tables)
{
    intern_deinit(&tables->strings);
    VEC_FREE(&tables->string_ids);
    VEC_FREE(&tables->location_ids);
    VEC_FREE(&tables->locations);
    intern_deinit(&tables->functions);
    VEC_FREE(&tables->factors);
}

static int compare_uses(const void *first, const void *second, void *uses_by_location)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    const uint64_t *uses = uses_by_location;
    return uses[a] != uses[b] ? COMPARE(uses[b], uses[a]) : COMPARE(a, b);
}

// Gives the most used locations the lowest ids, whose varints are shortest. `uses` has a number
// for each of the profile's stacks, and is spent.
static void pprof_tables_number_locations(struct pprof_tables *tables, number_list *uses)
{
    const struct profile *profile = tables->profile;
    number_list by_location = {0};
    VEC_RESIZE(&by_location, profile->code.locations.len, 0);
    for (size_t stack = uses->len - 1; stack != EMPTY_STACK; stack--) {
        struct stack_node node = profile->stacks.nodes.items[stack];
        uses->items[node.parent] += uses->items[stack];
        by_location.items[node.item] += uses->items[stack];
    }
    id_list *locations = &tables->locations;
    for (uint32_t location = 0; location < by_location.len; location++)
        if (by_location.items[location])
            VEC_PUSH(locations, location);
    if (locations->len)
        qsort_r(locations->items, locations->len, sizeof *locations->items, compare_uses,
                by_location.items);
    VEC_RESIZE(&tables->location_ids, by_location.len, 0);
    for (uint32_t i = 0; i < locations->len; i++)
        tables->location_ids.items[locations->items[i]] = i + 1;
    VEC_FREE(&by_location);
}

static uint32_t pprof_tables_text(struct pprof_tables *tables, struct str text)
{
    return intern_add(&tables->strings, text);
}

// Gives the index in the file's strings of one of the profile's.
static uint32_t pprof_tables_string(struct pprof_tables *tables, uint32_t string)
{
    if (!tables->string_ids.len)
        VEC_RESIZE(&tables->string_ids, intern_count(&tables->profile->strings), 0);
    uint32_t *id = &tables->string_ids.items[string];
    if (!*id)
        *id = pprof_tables_text(tables, profile_string(tables->profile, string));
    return *id;
}

static void pprof_tables_put_label(struct pprof_tables *tables, struct buffer *out, unsigned field,
                                   const struct label *label)
{
    size_t start = proto_begin(out, field);
    proto_put_explicit(out, LABEL_KEY, pprof_tables_string(tables, label->key));
    if (label->is_number) {
        proto_put_explicit(out, LABEL_NUMBER, (uint64_t)label->number);
        proto_put_number(out, LABEL_UNIT, pprof_tables_string(tables, label->unit));
    } else {
        proto_put_explicit(out, LABEL_TEXT, pprof_tables_string(tables, label->text));
    }
    proto_end(out, start);
}

static void put_value_type(struct pprof_tables *tables, struct buffer *out, unsigned field,
                           uint32_t name, uint32_t unit, double factor)
{
    uint64_t values[VALUE_TYPE_FIELD_COUNT];
    values[VALUE_TYPE_NAME] = pprof_tables_string(tables, name);
    AUTO_FREE char *finer =
        memory_printf("%s/%.0f", profile_string(tables->profile, unit).ptr, factor);
    values[VALUE_TYPE_UNIT] =
        factor == 1 ? pprof_tables_string(tables, unit) : pprof_tables_text(tables, str_of(finer));
    proto_put_flat(out, field, values, VALUE_TYPE_FIELD_COUNT);
}

static struct metadata_entry metadata_or_zeros(const struct profile *profile, const char *key)
{
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(key));
    return entry ? *entry : (struct metadata_entry){0};
}

static void put_text_metadata(struct pprof_tables *tables, struct buffer *out, unsigned field,
                              const char *key)
{
    proto_put_number(out, field,
                     pprof_tables_string(tables, metadata_or_zeros(tables->profile, key).text));
}

static void warn_of_metadata(const struct profile *profile, bool has_ticks,
                             struct warnings *warnings)
{
    enum { MAX_NAMED = 5 };
    static const char *const held[] = {META_DURATION, META_PERIOD,      META_PERIOD_TYPE,
                                       META_COMMENTS, META_DROP_FRAMES, META_KEEP_FRAMES};
    CLEANUP(buffer_deinit) struct buffer keys = {0};
    size_t count = 0;
    VEC_EACH (entry, &profile->metadata) {
        struct str key = profile_string(profile, entry->key);
        bool is_held = !has_ticks && str_is(key, META_DOC_URL);
        for (size_t i = 0; i < COUNT_OF(held); i++)
            is_held |= str_is(key, held[i]);
        if (!is_held && count++ < MAX_NAMED)
            buffer_printf(&keys, "%s%s", keys.len ? ", " : "", key.ptr);
    }
    if (count > MAX_NAMED)
        buffer_printf(&keys, " and %zu more", count - MAX_NAMED);
    if (count)
        warnings_add(warnings, WARNING_NOTE, "pprof has no place for the fact%s %s",
                     number_plural(count), buffer_c_str(&keys));
}

static void pprof_tables_put_header(struct pprof_tables *tables, bool has_ticks, struct buffer *out,
                                    struct warnings *warnings)
{
    const struct profile *profile = tables->profile;
    const struct sample_table *samples = &profile->samples;
    VEC_EACH (metric, &samples->metrics)
        put_value_type(tables, out, PROFILE_SAMPLE_TYPE, metric->name, metric->unit,
                       tables->factors.items[metric - samples->metrics.items]);
    if (samples->default_metric + 1 < samples->metrics.len)
        proto_put_number(
            out, PROFILE_DEFAULT_TYPE,
            pprof_tables_string(tables, samples->metrics.items[samples->default_metric].name));
    if (samples->start_ns != NO_TIME)
        proto_put_number(out, PROFILE_TIME, (uint64_t)samples->start_ns);
    proto_put_number(out, PROFILE_DURATION,
                     (uint64_t)metadata_or_zeros(profile, META_DURATION).number);

    // Written even when empty: pprof's merging fails on a profile without a period type.
    struct metadata_entry period = metadata_or_zeros(profile, META_PERIOD);
    put_value_type(tables, out, PROFILE_PERIOD_TYPE,
                   metadata_or_zeros(profile, META_PERIOD_TYPE).text, period.unit, 1);
    proto_put_number(out, PROFILE_PERIOD, (uint64_t)period.number);

    for (struct str rest = profile_string(profile, metadata_or_zeros(profile, META_COMMENTS).text);
         rest.len;)
        proto_put_explicit(out, PROFILE_COMMENT,
                           pprof_tables_text(tables, str_take_until(&rest, '\n')));
    put_text_metadata(tables, out, PROFILE_DROP_FRAMES, META_DROP_FRAMES);
    put_text_metadata(tables, out, PROFILE_KEEP_FRAMES, META_KEEP_FRAMES);
    if (has_ticks)
        proto_put_number(out, PROFILE_DOC_URL_OR_TICK_UNIT,
                         pprof_tables_text(tables, STR(UNIT_NANOSECONDS)));
    else
        put_text_metadata(tables, out, PROFILE_DOC_URL_OR_TICK_UNIT, META_DOC_URL);
    warn_of_metadata(profile, has_ticks, warnings);
}

// Without the claim that a mapping has its functions, pprof looks for the binary and replaces them.
static void put_mappings(struct pprof_tables *tables, struct buffer *out)
{
    const struct location_tables *code = &tables->profile->code;
    CLEANUP(id_list_deinit) id_list found_flags = {0};
    VEC_RESIZE(&found_flags, code->modules.len, 0);
    VEC_EACH (id, &tables->locations)
        if (code->locations.items[*id].frames)
            found_flags.items[code->locations.items[*id].module] = MODULE_HAS_FUNCTIONS;

    for (uint32_t id = 1; id < code->modules.len; id++) {
        const struct module *module = &code->modules.items[id];
        uint64_t values[MAPPING_FIELD_COUNT] = {
            [MAPPING_ID] = id,
            [MAPPING_START] = module->memory_start,
            [MAPPING_LIMIT] = module->memory_limit,
            [MAPPING_OFFSET] = module->file_offset,
            [MAPPING_FILE] = pprof_tables_string(tables, module->path),
        };
        values[MAPPING_BUILD_ID] = pprof_tables_string(tables, module->build_id);
        uint64_t flags = module->flags | (module->memory_limit ? 0 : found_flags.items[id]);
        for (unsigned field = MAPPING_FIRST_FLAG; field < MAPPING_FIELD_COUNT; field++)
            values[field] = flags >> (field - MAPPING_FIRST_FLAG) & 1;
        proto_put_flat(out, PROFILE_MAPPING, values, MAPPING_FIELD_COUNT);
    }
}

static enum pprof_naming naming_of(const struct profile *profile, const struct frame *frame)
{
    struct str name = profile_string(profile, frame->function);
    bool looks_like_symbol = pprof_looks_like_symbol(profile, frame);
    if (!(frame->flags & FRAME_SYMBOL))
        return looks_like_symbol ? NAMING_AS_IS : NAMING_UNSTATED;
    if (frame->language == LANGUAGE_JAVA)
        return NAMING_JAVA_SYMBOL;
    bool is_tidied = !name.len || symbol_may_be_tidied(name);
    return is_tidied && !looks_like_symbol ? NAMING_SYMBOL : NAMING_UNSTATED;
}

static uint32_t function_id(struct pprof_tables *tables, const struct frame *frame)
{
    uint64_t values[FUNCTION_FIELD_COUNT + 1] = {[FUNCTION_START_LINE] = frame->start_line};
    values[FUNCTION_FIELD_COUNT] = naming_of(tables->profile, frame);
    values[FUNCTION_NAME] = pprof_tables_string(tables, frame->function);
    values[FUNCTION_SYSTEM_NAME] = pprof_tables_string(tables, frame->system_name);
    values[FUNCTION_FILE] = pprof_tables_string(tables, frame->file);
    return intern_add_array(&tables->functions, values, COUNT_OF(values), sizeof *values);
}

// perf's "[unknown]", which in pprof is a location without lines.
static bool is_unresolved(const struct frame *frame)
{
    return frame->flags & FRAME_SYMBOL && !frame->function && !frame->file;
}

static void put_location(struct pprof_tables *tables, struct buffer *out, uint32_t id)
{
    const struct profile *profile = tables->profile;
    const struct location *location = &profile->code.locations.items[id];
    const struct module *module = &profile->code.modules.items[location->module];
    size_t start = proto_begin(out, PROFILE_LOCATION);
    proto_put_number(out, LOCATION_ID, tables->location_ids.items[id]);
    proto_put_number(out, LOCATION_MAPPING, location->module);
    if (location->address != NO_ADDRESS)
        proto_put_number(out, LOCATION_ADDRESS,
                         location->address + module->memory_start - module->file_offset);
    uint32_t flags = 0;
    struct frame_list frames = profile_frames(profile, location->frames);
    if (frames.len == 1 && is_unresolved(frames.items))
        frames.len = 0;
    for (size_t i = frames.len; i--;) {
        const struct frame *frame = &frames.items[i];
        uint64_t line[LINE_FIELD_COUNT] = {
            [LINE_FUNCTION] = function_id(tables, frame),
            [LINE_NUMBER] = frame->line,
            [LINE_COLUMN] = frame->column,
        };
        proto_put_flat(out, LOCATION_LINE, line, LINE_FIELD_COUNT);
        flags |= frame->flags;
    }
    proto_put_number(out, LOCATION_IS_FOLDED, (flags & FRAME_FOLDED) != 0);
    proto_end(out, start);
    tables->lost_flags |= flags & ~module_path_flags(profile_string(profile, module->path));
}

// The mappings, locations, functions and strings. No string may be added afterwards.
static void pprof_tables_put(struct pprof_tables *tables, struct buffer *out,
                             struct warnings *warnings)
{
    put_mappings(tables, out);
    VEC_EACH (id, &tables->locations)
        put_location(tables, out, *id);
    for (uint32_t id = 1; id < intern_count(&tables->functions); id++) {
        uint64_t values[FUNCTION_FIELD_COUNT + 1];
        memcpy(values, intern_get(&tables->functions, id).ptr, sizeof values);
        values[FUNCTION_ID] = id;
        size_t start = proto_begin(out, PROFILE_FUNCTION);
        for (unsigned field = FUNCTION_ID; field < FUNCTION_FIELD_COUNT; field++)
            proto_put_number(out, field, values[field]);
        proto_put_number(out, FUNCTION_NAMING, values[FUNCTION_FIELD_COUNT]);
        proto_end(out, start);
    }
    for (uint32_t id = 0; id < intern_count(&tables->strings); id++)
        proto_put_bytes(out, PROFILE_STRING, intern_get(&tables->strings, id));
    if (tables->lost_flags & (FRAME_KERNEL | FRAME_JIT | FRAME_GC | FRAME_DISPATCH))
        warnings_add(warnings, WARNING_NOTE,
                     "pprof has no place for the kinds of frames (kernel, JIT, GC, dispatch)");
}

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

// Depth first. Neighbours then share most of their frames, which compresses and reads better.
static void rank_stacks(const struct stack_table *stacks, id_list *ranks)
{
    const struct stack_node *nodes = stacks->nodes.items;
    CLEANUP(id_list_deinit) id_list descendants = {0};
    VEC_RESIZE(&descendants, stacks->nodes.len, 0);
    VEC_RESIZE(ranks, stacks->nodes.len, 0);
    for (size_t id = ranks->len - 1; id != EMPTY_STACK; id--) {
        uint32_t *of_parent = &descendants.items[nodes[id].parent];
        ranks->items[id] = *of_parent + 1; // counted from the parent's, for now
        *of_parent += descendants.items[id] + 1;
    }
    for (size_t id = 1; id < ranks->len; id++)
        ranks->items[id] += ranks->items[nodes[id].parent];
}

static void list_entries(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    enum pprof_variant variant = writer->options->variant;
    VEC_RESIZE(&writer->splits[false], intern_count(&profile->labels.sets), 0);
    VEC_RESIZE(&writer->splits[true], intern_count(&profile->labels.sets), 0);
    CLEANUP(id_list_deinit) id_list ranks = {0};
    rank_stacks(&profile->stacks, &ranks);
    profile_rows_by_time(profile, &writer->rows);
    for (uint32_t order = 0; order < writer->rows.len; order++) {
        uint32_t row = writer->rows.items[order];
        bool has_time = samples_time(&profile->samples, row) != NO_TIME;
        struct split_labels labels = split_labels(writer, profile->samples.label_sets.items[row],
                                                  has_time && variant != VARIANT_LABEL);
        uint32_t stack = profile->samples.stacks.items[row];
        VEC_PUSH(&writer->entries, {stack, ranks.items[stack], labels.of_sample,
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

// Finds the coarsest unit in which a metric's values can be rounded.
static struct error *choose_factor(const struct profile *profile, const struct metric *metric,
                                   double *factor)
{
    enum { STEP = 1000 };
    const double largest_exact = 1e21, largest_sum = 0x1p62;
    *factor = 1;
    if (!metric->is_float)
        return NULL;
    const char *name = profile_string(profile, metric->name).ptr;
    if (metric->magnitude.floating >= largest_sum)
        return error_new("the values of '%s' are too large for pprof", name);
    while (!export_survives_rounding(profile, metric, *factor)) {
        *factor *= STEP;
        if (*factor > largest_exact || metric->magnitude.floating * *factor >= largest_sum)
            return error_new("pprof holds only whole numbers, and no unit is fine enough for the "
                             "smallest values of '%s' and still holds their sum",
                             name);
    }
    return NULL;
}

static struct error *choose_factors(struct pprof_tables *tables)
{
    VEC_RESERVE(&tables->factors, tables->profile->samples.metrics.len);
    VEC_EACH (metric, &tables->profile->samples.metrics) {
        VEC_PUSH(&tables->factors, 1);
        TRY(choose_factor(tables->profile, metric, &VEC_LAST(&tables->factors)));
    }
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
    TRY(choose_factors(&writer.tables));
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
