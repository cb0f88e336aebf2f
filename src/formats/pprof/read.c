// Recognises a pprof file and reads its samples. Where a sample has a time label or a breakdown, it
// is split into single events.

#include "base/number.h"
#include "formats/format.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/reader.h"

// What an event's value and label count as, in bytes: their size, with room for tables to grow.
enum { VALUE_COST = 32, LABEL_COST = 64 };

#define EVENTS_IN_FULL "its events, with the values and labels of their samples"

struct breakdown {
    number_list ticks, values, label_sets;
};

struct sample_reader {
    struct pprof_reader *file;
    struct profile *profile;
    uint32_t time_key;
    uint64_t uneven_samples; // whose events don't add up to them

    // Of the sample being read.
    number_list location_ids, values;
    label_list labels;
    VEC(struct breakdown) breakdowns; // a place for each metric
    size_t breakdown_count;
    uint32_t stack, label_set;      // the profile's
    id_list first_rows, other_rows; // for the events of the first breakdown, and of another

    // Scratch.
    id_list locations[STACKS_IN_STEP];
    label_list event_labels;
    id_list overridden; // by key: the last `override_mark` that had it
    uint32_t override_mark;
};

static void sample_reader_deinit(struct sample_reader *reader)
{
    VEC_FREE(&reader->location_ids);
    VEC_FREE(&reader->values);
    VEC_FREE(&reader->labels);
    VEC_EACH (breakdown, &reader->breakdowns) {
        VEC_FREE(&breakdown->ticks);
        VEC_FREE(&breakdown->values);
        VEC_FREE(&breakdown->label_sets);
    }
    VEC_FREE(&reader->breakdowns);
    VEC_FREE(&reader->first_rows);
    VEC_FREE(&reader->other_rows);
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        VEC_FREE(&reader->locations[i]);
    VEC_FREE(&reader->event_labels);
    VEC_FREE(&reader->overridden);
}

static struct error *parse_breakdown(struct sample_reader *reader, struct cursor in)
{
    if (reader->breakdown_count == reader->breakdowns.len)
        return pprof_error(reader->file, "a sample has more breakdowns than the %zu sample type%s",
                           reader->breakdowns.len, number_plural(reader->breakdowns.len));
    struct breakdown *breakdown = &reader->breakdowns.items[reader->breakdown_count++];
    breakdown->ticks.len = breakdown->values.len = breakdown->label_sets.len = 0;
    for (struct proto_field field; proto_next(&in, &field);) {
        if (field.number == BREAKDOWN_TICKS)
            proto_append_numbers(&in, &field, &breakdown->ticks);
        else if (field.number == BREAKDOWN_VALUE)
            proto_append_numbers(&in, &field, &breakdown->values);
        else if (field.number == BREAKDOWN_LABEL_SET)
            proto_append_numbers(&in, &field, &breakdown->label_sets);
    }
    TRY(proto_check(&in, "a breakdown"));
    size_t ticks = breakdown->ticks.len, values = breakdown->values.len;
    size_t label_sets = breakdown->label_sets.len;
    if ((values && values != ticks) || (label_sets && label_sets != ticks))
        return pprof_error(
            reader->file, "a breakdown has %zu ticks, but %zu value%s and %zu label set id%s",
            ticks, values, number_plural(values), label_sets, number_plural(label_sets));
    return NULL;
}

static struct error *parse_sample(struct sample_reader *reader, struct cursor in)
{
    reader->values.len = reader->labels.len = 0;
    reader->breakdown_count = 0;
    for (struct proto_field field; proto_next(&in, &field);) {
        if (field.number == SAMPLE_VALUE)
            proto_append_numbers(&in, &field, &reader->values);
        else if (field.number == SAMPLE_LABEL)
            TRY(pprof_read_label(reader->file, proto_bytes(&in, &field), &reader->labels));
        else if (field.number == SAMPLE_BREAKDOWN)
            TRY(parse_breakdown(reader, proto_bytes(&in, &field)));
    }
    TRY(proto_check(&in, "a sample"));
    size_t types = reader->file->scales.len;
    if (!types || reader->values.len != types)
        return pprof_error(reader->file, "a sample has %zu value%s for %zu sample type%s",
                           reader->values.len, number_plural(reader->values.len), types,
                           number_plural(types));
    return NULL;
}

// Lists the profile's ids of a sample's locations, outermost first.
static struct error *parse_locations(struct sample_reader *reader, struct cursor in, id_list *list)
{
    struct pprof_reader *file = reader->file;
    file->place = cursor_offset(&in);
    reader->location_ids.len = list->len = 0;
    for (struct proto_field field; proto_next(&in, &field);)
        if (field.number == SAMPLE_LOCATION)
            proto_append_numbers(&in, &field, &reader->location_ids);
    TRY(proto_check(&in, "a sample"));

    const uint64_t *ids = reader->location_ids.items;
    size_t count = reader->location_ids.len, kept = count;
    VEC_RESERVE(list, count);
    uint32_t *locations = list->items;
    // Like pprof, this spares what drop_frames matches at the root, or nothing would be left.
    bool can_cut = false;
    for (size_t depth = 0; depth < count; depth++) {
        uint32_t place;
        TRY(pprof_find_id(file, &file->location_ids, ids[count - 1 - depth], &place));
        struct pprof_location location = file->locations.items[place];
        locations[depth] = location.id;
        if (LIKELY(location.cut == CUT_NOTHING))
            can_cut = true;
        else if (can_cut)
            kept = MIN(kept, depth + (location.cut == CUT_AFTER));
    }
    list->len = kept;
    return NULL;
}

static struct error *add_value(struct sample_reader *reader, uint32_t row, uint32_t metric,
                               int64_t value)
{
    struct pprof_scale scale = reader->file->scales.items[metric];
    if (__builtin_mul_overflow(value, scale.factor, &value))
        return pprof_error(reader->file, "a value needs more than 64 bits");
    if (LIKELY(scale.divisor == 1))
        profile_add_integer(reader->profile, row, metric, value);
    else
        profile_add_float(reader->profile, row, metric, (double)value / scale.divisor);
    return NULL;
}

static struct error *add_event(struct sample_reader *reader, uint32_t labels, int64_t ticks,
                               int64_t tick_ns, uint32_t *row)
{
    const struct pprof_reader *file = reader->file;
    if (!tick_ns)
        return error_new(
            "header: the tick unit '%.*s' is not a unit of time",
            STR_ARGS(file->strings.items[file->header[PROFILE_DOC_URL_OR_TICK_UNIT]].text));
    int64_t start_ns = (int64_t)file->header[PROFILE_TIME], time_ns;
    if (__builtin_mul_overflow(ticks, tick_ns, &time_ns) ||
        __builtin_add_overflow(time_ns, start_ns, &time_ns) || time_ns == NO_TIME)
        return pprof_error(file, "the time %jd is out of range", (intmax_t)ticks);
    reader->profile->samples.start_ns = start_ns;
    *row = profile_add_sample(reader->profile, reader->stack, labels, time_ns);
    return NULL;
}

static uint32_t add_sample_labels(struct sample_reader *reader)
{
    return reader->labels.len
               ? profile_add_labels(reader->profile, reader->labels.items, reader->labels.len)
               : NO_LABELS;
}

// Removes the last label that gives a time, if there is one, and gives its unit in nanoseconds.
static int64_t take_time_label(struct sample_reader *reader, int64_t *ticks)
{
    label_list *labels = &reader->labels;
    for (size_t i = labels->len; i--;) {
        struct label *label = &labels->items[i];
        if (label->key != reader->time_key || !label->is_number)
            continue;
        int64_t tick_ns = label->unit ? pprof_unit_ns(profile_string(reader->profile, label->unit))
                                      : MAX(reader->file->tick_ns, 1);
        if (!tick_ns)
            continue;
        *ticks = label->number;
        memmove(label, label + 1, (--labels->len - i) * sizeof *label);
        return tick_ns;
    }
    return 0;
}

static struct error *add_whole_sample(struct sample_reader *reader)
{
    int64_t ticks = 0, tick_ns = take_time_label(reader, &ticks);
    uint32_t labels = add_sample_labels(reader), row = NO_ID;
    if (tick_ns)
        TRY(add_event(reader, labels, ticks, tick_ns, &row));
    else
        row = profile_add_sample(reader->profile, reader->stack, labels, NO_TIME);
    for (uint32_t metric = 0; metric < reader->values.len; metric++)
        TRY(add_value(reader, row, metric, (int64_t)reader->values.items[metric]));
    return NULL;
}

// The labels of a set, and those of the sample whose keys it doesn't have.
static uint32_t add_overridden_labels(struct sample_reader *reader,
                                      const struct pprof_label_set *set)
{
    uint32_t mark = ++reader->override_mark;
    VEC_RESIZE(&reader->overridden, intern_count(&reader->profile->strings), 0);
    reader->event_labels.len = 0;
    for (size_t i = set->start; i < set->end; i++) {
        struct label label = reader->file->set_labels.items[i];
        reader->overridden.items[label.key] = mark;
        VEC_PUSH(&reader->event_labels, label);
    }
    VEC_EACH (label, &reader->labels)
        if (reader->overridden.items[label->key] != mark)
            VEC_PUSH(&reader->event_labels, *label);
    return profile_add_labels(reader->profile, reader->event_labels.items,
                              reader->event_labels.len);
}

static struct error *add_event_labels(struct sample_reader *reader, uint64_t id, uint32_t *labels)
{
    struct pprof_reader *file = reader->file;
    uint32_t place;
    TRY(pprof_find_id(file, &file->label_set_ids, id, &place));
    struct pprof_label_set *set = &file->label_sets.items[place];
    if (set->of_sample != reader->label_set) {
        size_t count = reader->labels.len + set->end - set->start;
        TRY(pprof_count_unpacked(file, EVENTS_IN_FULL, LABEL_COST * count));
        set->of_sample = reader->label_set;
        set->of_event = add_overridden_labels(reader, set);
    }
    *labels = set->of_event;
    return NULL;
}

static uint64_t label_set_at(const struct breakdown *breakdown, size_t event)
{
    return breakdown->label_sets.len ? breakdown->label_sets.items[event] : 0;
}

static struct error *add_events(struct sample_reader *reader, const struct breakdown *breakdown,
                                id_list *rows)
{
    TRY(pprof_count_unpacked(reader->file, EVENTS_IN_FULL,
                             VALUE_COST * reader->values.len * breakdown->ticks.len));
    VEC_RESIZE(rows, breakdown->ticks.len, 0);
    for (size_t i = 0; i < rows->len; i++) {
        uint32_t labels = reader->label_set;
        if (label_set_at(breakdown, i))
            TRY(add_event_labels(reader, label_set_at(breakdown, i), &labels));
        TRY(add_event(reader, labels, (int64_t)breakdown->ticks.items[i], reader->file->tick_ns,
                      &rows->items[i]));
    }
    return NULL;
}

static bool are_same_events(const struct breakdown *a, const struct breakdown *b)
{
    for (size_t i = 0; a->ticks.len == b->ticks.len && i < a->ticks.len; i++)
        if (a->ticks.items[i] != b->ticks.items[i] || label_set_at(a, i) != label_set_at(b, i))
            return false;
    return a->ticks.len == b->ticks.len;
}

// `values` may be empty. What they leave of the sample's value stays in it, without a time.
static struct error *add_event_values(struct sample_reader *reader, uint32_t metric,
                                      const id_list *rows, const number_list *values)
{
    int64_t total = (int64_t)reader->values.items[metric], rest = total;
    for (size_t i = 0; i < rows->len; i++) {
        int64_t value = values->len ? (int64_t)values->items[i] : equal_share(total, rows->len, i);
        rest = (int64_t)((uint64_t)rest - (uint64_t)value);
        TRY(add_value(reader, rows->items[i], metric, value));
    }
    if (!rest)
        return NULL;
    reader->uneven_samples++;
    uint32_t row = profile_add_sample(reader->profile, reader->stack, reader->label_set, NO_TIME);
    return add_value(reader, row, metric, rest);
}

static struct error *add_broken_down(struct sample_reader *reader, const struct breakdown *first)
{
    reader->profile->format = "pprof-breakdown";
    reader->label_set = add_sample_labels(reader);
    TRY(add_events(reader, first, &reader->first_rows));
    for (uint32_t metric = 0; metric < reader->values.len; metric++) {
        const struct breakdown *own = &reader->breakdowns.items[metric];
        if (metric >= reader->breakdown_count || !own->ticks.len) {
            TRY(add_event_values(reader, metric, &reader->first_rows, &(number_list){0}));
        } else if (own == first || are_same_events(own, first)) {
            TRY(add_event_values(reader, metric, &reader->first_rows, &own->values));
        } else {
            TRY(add_events(reader, own, &reader->other_rows));
            TRY(add_event_values(reader, metric, &reader->other_rows, &own->values));
        }
    }
    return NULL;
}

static struct error *read_sample(struct sample_reader *reader, struct cursor in)
{
    reader->file->place = cursor_offset(&in);
    TRY(parse_sample(reader, in));
    for (size_t i = 0; i < reader->breakdown_count; i++)
        if (reader->breakdowns.items[i].ticks.len)
            return add_broken_down(reader, &reader->breakdowns.items[i]);
    return add_whole_sample(reader);
}

static struct error *read_next_samples(struct sample_reader *reader, struct cursor *in)
{
    struct cursor samples[STACKS_IN_STEP];
    struct stack_extension stacks[STACKS_IN_STEP];
    size_t count = 0;
    for (struct proto_field field; count < STACKS_IN_STEP && proto_next(in, &field);) {
        if (field.number != PROFILE_SAMPLE)
            continue;
        id_list *locations = &reader->locations[count];
        TRY(parse_locations(reader, field.bytes, locations));
        stacks[count] = (struct stack_extension){EMPTY_STACK, locations->items, locations->len};
        samples[count++] = field.bytes;
    }
    stacks_extend_in_step(&reader->profile->stacks, stacks, count);
    for (size_t i = 0; i < count; i++) {
        reader->stack = stacks[i].stack;
        TRY(read_sample(reader, samples[i]));
    }
    return NULL;
}

static struct error *pprof_read_samples(struct pprof_reader *file)
{
    CLEANUP(sample_reader_deinit)
    struct sample_reader reader = {.file = file, .profile = file->profile};
    reader.time_key = profile_intern(file->profile, STR(TIME_LABEL));
    VEC_RESIZE(&reader.breakdowns, file->scales.len, 0);
    for (struct cursor in = file->file; cursor_left(&in);)
        TRY(read_next_samples(&reader, &in));
    if (reader.uneven_samples)
        warnings_add(&file->context->warnings, WARNING_LOSS,
                     "the events don't add up to their sample in %ju breakdown%s; "
                     "the difference is kept without a time",
                     (uintmax_t)reader.uneven_samples, number_plural(reader.uneven_samples));
    return NULL;
}

static bool is_message_field(uint64_t number)
{
    return number <= PROFILE_FUNCTION || number == PROFILE_PERIOD_TYPE ||
           number == PROFILE_LABEL_SET;
}

// The messages of profile.proto have few fields, and none of a fixed size.
static bool looks_like_message(struct cursor in)
{
    for (struct proto_field field; proto_next(&in, &field);)
        if ((field.number >= PROFILE_FIELD_COUNT && field.number != FUNCTION_NAMING) ||
            (field.wire != WIRE_VARINT && field.wire != WIRE_BYTES))
            return false;
    return !in.failed;
}

// Text can pass for fields too, but doesn't hold control characters, as these keys and lengths are.
static bool is_unlike_text(const struct proto_field *field)
{
    if (!cursor_left(&field->bytes))
        return true;
    char first = (char)field->bytes.at[0];
    return field->number == PROFILE_SAMPLE ||
           (field->number != PROFILE_STRING && field->bytes.at[0] < ' ' && !char_is_space(first));
}

// What gperftools writes, and Go with "debug=1". Parts of these would pass for other text formats.
static bool is_legacy(struct str head)
{
    const struct str starts[] = {
        STR("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"),
        STR("\0\0\0\0\3\0\0\0"),
        STR("heap profile: "),
        STR("goroutine profile: total "),
        STR("threadcreate profile: total "),
        STR("--- contention"),
        STR("--- mutex:"),
        STR("--- heapz "),
        STR("--- threadz "),
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (str_equal(str_first(head, MIN(head.len, starts[i].len)), starts[i]))
            return true;
    return false;
}

// Moves `in` into its first nested message with this number, which the end of the head may cut.
static bool enter_message(struct cursor *in, uint64_t number)
{
    while (cursor_left(in)) {
        uint64_t key = proto_varint(in), size = proto_varint(in);
        if ((key & 7) != WIRE_BYTES)
            return false;
        struct cursor part = cursor_part(in, MIN(size, (uint64_t)cursor_left(in)));
        if (key >> 3 == number && !in->failed) {
            *in = part;
            return true;
        }
    }
    return false;
}

// OpenTelemetry's profiles grew out of pprof's, but lie within resources and scopes. Where the
// resources are, pprof has sample types, which hold only numbers.
static bool is_otlp(struct str head)
{
    enum { RESOURCE_PROFILES = 1, SCOPE_PROFILES = 2, PROFILES = 2 };
    struct cursor in = cursor_of(head);
    return enter_message(&in, RESOURCE_PROFILES) && enter_message(&in, SCOPE_PROFILES) &&
           enter_message(&in, PROFILES);
}

static bool is_otlp_json(struct str bytes)
{
    return str_starts_with(str_trim_start(bytes), "{") && str_find(bytes, "\"resourceProfiles\"");
}

// protobuf has no magic number, so this counts the well-formed fields at the start.
static enum match pprof_sniff(struct str head)
{
    enum { ENOUGH = 8 };
    if (is_legacy(head) || is_otlp(head))
        return MATCH_CERTAIN;
    struct cursor in = cursor_of(head);
    unsigned signs = 0;
    for (struct proto_field field; signs < ENOUGH && proto_next(&in, &field);) {
        if (field.number == PROFILE_STRING || is_message_field(field.number)) {
            bool is_string = field.number == PROFILE_STRING;
            if (field.wire != WIRE_BYTES || (!is_string && !looks_like_message(field.bytes)))
                break;
            signs += signs || is_unlike_text(&field);
        } else if (field.number >= PROFILE_FIELD_COUNT && !signs) {
            break;
        }
    }
    if (signs == ENOUGH)
        return MATCH_CERTAIN;
    return signs ? MATCH_PLAUSIBLE : MATCH_NONE;
}

static struct error *pprof_read(struct input *input, const struct read_options *options,
                                struct profile *profile, struct context *context)
{
    struct str bytes;
    TRY(input_read_all(input, &bytes));
    if (is_legacy(bytes))
        return error_new("byte 0: this is one of pprof's legacy formats; "
                         "'go tool pprof -proto PROGRAM FILE' converts it");
    if (is_otlp(bytes) || is_otlp_json(bytes))
        return error_new("byte 0: this is an OpenTelemetry (OTLP) profile, which scorch doesn't "
                         "read; have the profiler write pprof, JFR or folded stacks");
    CLEANUP(pprof_reader_deinit)
    struct pprof_reader reader = {0};
    TRY(pprof_read_tables(&reader, bytes, profile, context));
    TRY(pprof_read_samples(&reader));
    profile_restore_differential(profile);
    return NULL;
}

static struct error *pprof_write(const struct profile *profile, const struct write_options *options,
                                 struct output *output, struct context *context)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    TRY(pprof_encode(profile, options, &plain, context));
    compress_add(&output->buffer, buffer_str(&plain), options->compression);
    return NULL;
}

const struct format format_pprof = {
    .name = "pprof",
    .summary = "Go's pprof and others that write profile.proto",
    .sniff = pprof_sniff,
    .json_paths = (const char *const[]){"resourceProfiles", NULL}, // to refuse OTLP by name
    .read = pprof_read,
    .lists_stacks = true,
    .write = pprof_write,
    .has_variants = true,
    .extensions = ".pprof .pb.gz .pprof.gz",
};

// Only its samples tell this variant from plain pprof. So the row above detects such a file, and
// the reader then corrects the profile's format.
const struct format format_pprof_breakdown = {
    .name = "pprof-breakdown",
    .summary = "pprof with the breakdown extension, which keeps single events",
    .read = pprof_read,
    .write = pprof_write,
    .has_variants = true,
    .is_breakdown = true,
};
