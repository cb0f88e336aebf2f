// Reads all of a pprof file but its samples: the strings, the sample types and other metadata, and
// the mappings, functions, locations and label sets that samples refer to.

#include <strings.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "formats/pprof/reader.h"
#include "symbols/demangle.h"
#include "text/pattern.h"

static void pprof_ids_deinit(struct pprof_ids *ids)
{
    VEC_FREE(&ids->list);
    index_deinit(&ids->index);
}

void pprof_reader_deinit(struct pprof_reader *reader)
{
    for (unsigned field = 0; field < PROFILE_FIELD_COUNT; field++)
        VEC_FREE(&reader->messages[field]);
    VEC_FREE(&reader->comments);
    VEC_FREE(&reader->strings);
    VEC_FREE(&reader->scales);
    pprof_ids_deinit(&reader->mapping_ids);
    pprof_ids_deinit(&reader->function_ids);
    pprof_ids_deinit(&reader->location_ids);
    pprof_ids_deinit(&reader->label_set_ids);
    VEC_FREE(&reader->mappings);
    VEC_FREE(&reader->functions);
    VEC_FREE(&reader->locations);
    VEC_FREE(&reader->label_sets);
    VEC_FREE(&reader->set_labels);
    VEC_FREE(&reader->frames);
    buffer_deinit(&reader->name);
}

struct error *pprof_error(const struct pprof_reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *cause = memory_vprintf(format, arguments);
    va_end(arguments);
    if (!reader->place)
        return error_new("header: %s", cause);
    return error_new("byte %zu: %s", reader->place, cause);
}

struct error *pprof_string(struct pprof_reader *reader, uint64_t index, uint32_t *id)
{
    *id = 0;
    if (index >= reader->strings.len)
        return pprof_error(reader, "string %jd is not defined", (intmax_t)index);
    struct pprof_string *string = &reader->strings.items[index];
    if (!string->id)
        string->id = profile_intern(reader->profile, string->text);
    *id = string->id;
    return NULL;
}

struct error *pprof_count_unpacked(struct pprof_reader *reader, const char *what, uint64_t bytes)
{
    reader->unpacked += bytes;
    return error_at(what, limits_check_unpacked(reader->context->limits, cursor_left(&reader->file),
                                                reader->unpacked));
}

// As pprof_count_unpacked, for a string of the profile that is about to be scanned once more.
static struct error *pprof_count_text(struct pprof_reader *reader, uint32_t string)
{
    enum { BYTE_COST = 16 }; // demangling and matching are far slower than copying
    return pprof_count_unpacked(reader, "its names and inlined frames",
                                BYTE_COST * profile_string(reader->profile, string).len);
}

struct error *pprof_read_label(struct pprof_reader *reader, struct cursor in, label_list *labels)
{
    uint64_t values[LABEL_FIELD_COUNT];
    uint32_t present = proto_read_flat(&in, values, LABEL_FIELD_COUNT);
    TRY(proto_check(&in, "a label"));
    // proto3 leaves out a number that is 0, so an empty text has to be written to count as one.
    bool is_text = values[LABEL_TEXT] || present == (1U << LABEL_KEY | 1U << LABEL_TEXT);
    struct label label = {.is_number = !is_text};
    TRY(pprof_string(reader, values[LABEL_KEY], &label.key));
    if (is_text) {
        TRY(pprof_string(reader, values[LABEL_TEXT], &label.text));
    } else {
        label.number = (int64_t)values[LABEL_NUMBER];
        TRY(pprof_string(reader, values[LABEL_UNIT], &label.unit));
    }
    VEC_PUSH(labels, label);
    return NULL;
}

static bool ids_find(const struct pprof_ids *ids, uint64_t id, struct index_probe *probe,
                     uint32_t *place)
{
    *probe = index_probe(&ids->index, hash_integer(id));
    while (index_next(&ids->index, probe, place))
        if (ids->list.items[*place] == id)
            return true;
    *place = (uint32_t)(id - 1);
    return id - 1 < ids->list.len && ids->list.items[id - 1] == id;
}

static struct error *pprof_add_id(struct pprof_reader *reader, struct pprof_ids *ids, uint64_t id)
{
    struct index_probe probe;
    uint32_t place;
    if (!id)
        return pprof_error(reader, "a %s has the reserved id 0", ids->noun);
    if (ids_find(ids, id, &probe, &place))
        return pprof_error(reader, "%s %ju is defined twice", ids->noun, (uintmax_t)id);
    if (id != ids->list.len + 1)
        index_insert(&ids->index, &probe, ids->list.len);
    VEC_PUSH(&ids->list, id);
    return NULL;
}

struct error *pprof_search_id(const struct pprof_reader *reader, const struct pprof_ids *ids,
                              uint64_t id, uint32_t *place)
{
    struct index_probe probe;
    if (ids_find(ids, id, &probe, place))
        return NULL;
    return pprof_error(reader, "%s %ju is not defined", ids->noun, (uintmax_t)id);
}

struct unit {
    const char *word, *symbol; // the word may take an "s"
    int64_t factor;
};

static const struct unit time_units[] = {
    {"nanosecond", "ns", 1},     {"microsecond", "us", 1000}, {"millisecond", "ms", 1000000},
    {"second", "s", 1000000000}, {"sec", "", 1000000000},     {"hour", "hr", 3600000000000},
    {"", "\u03bcs", 1000},       {"", "\u00b5s", 1000}, // with a Greek mu, and with the micro sign
};

static const struct unit size_units[] = {
    {"byte", "b", 1},
    {"kilobyte", "kb", 1 << 10},
    {"megabyte", "mb", 1 << 20},
    {"gigabyte", "gb", 1 << 30},
};

static bool is_spelled(struct str text, const char *word)
{
    return text.len && text.len == strlen(word) && !strncasecmp(text.ptr, word, text.len);
}

static int64_t unit_factor(const struct unit *units, size_t count, struct str text)
{
    struct str singular = str_ends_with(text, "s") ? str_drop_last(text, 1) : text;
    for (size_t i = 0; i < count; i++)
        if (is_spelled(singular, units[i].word) || is_spelled(text, units[i].symbol))
            return units[i].factor;
    return 0;
}

int64_t pprof_unit_ns(struct str unit)
{
    return unit_factor(time_units, COUNT_OF(time_units), unit);
}

static struct error *text_at(struct pprof_reader *reader, uint64_t index, struct str *text)
{
    uint32_t id;
    TRY(pprof_string(reader, index, &id));
    *text = profile_string(reader->profile, id);
    return pprof_count_text(reader, id);
}

static struct error *read_value_type(struct pprof_reader *reader, struct cursor in,
                                     struct str *name, struct str *unit)
{
    uint64_t values[VALUE_TYPE_FIELD_COUNT];
    proto_read_flat(&in, values, VALUE_TYPE_FIELD_COUNT);
    TRY(proto_check(&in, "a value type"));
    TRY(text_at(reader, values[VALUE_TYPE_NAME], name));
    return text_at(reader, values[VALUE_TYPE_UNIT], unit);
}

// Removes the divisor from a unit such as "count/1000" and returns it, or 1.
static double take_divisor(struct str *unit)
{
    struct str rest = *unit;
    while (str_ends_with(rest, "000"))
        rest = str_drop_last(rest, strlen("000"));
    double divisor;
    if (!str_ends_with(rest, "/1") || rest.len == unit->len ||
        !number_parse_float(str_skip(*unit, rest.len - 1), &divisor))
        return 1;
    *unit = str_drop_last(rest, strlen("/1"));
    return divisor;
}

static struct error *read_metric(struct pprof_reader *reader, struct cursor in)
{
    struct str name, unit;
    TRY(read_value_type(reader, in, &name, &unit));
    double divisor = take_divisor(&unit);
    int64_t nanoseconds = pprof_unit_ns(unit);
    int64_t bytes = unit_factor(size_units, COUNT_OF(size_units), unit);
    if (nanoseconds)
        unit = STR(UNIT_NANOSECONDS);
    else if (bytes)
        unit = STR(UNIT_BYTES);
    else if (!unit.len)
        unit = STR(UNIT_COUNT);
    profile_add_metric(reader->profile, name, unit);
    VEC_PUSH(&reader->scales, {nanoseconds || bytes ? nanoseconds + bytes : 1, divisor});
    return NULL;
}

static struct error *read_metrics(struct pprof_reader *reader)
{
    VEC_EACH (message, &reader->messages[PROFILE_SAMPLE_TYPE])
        TRY(read_metric(reader, *message));
    uint32_t preferred;
    TRY(pprof_string(reader, reader->header[PROFILE_DEFAULT_TYPE], &preferred));

    struct profile *profile = reader->profile;
    struct sample_table *samples = &profile->samples;
    uint32_t counter = NO_ID;
    samples->default_metric = samples->metrics.len ? (uint32_t)samples->metrics.len - 1 : 0;
    for (uint32_t id = (uint32_t)samples->metrics.len; id--;) {
        const struct metric *metric = &samples->metrics.items[id];
        if (preferred && metric->name == preferred)
            samples->default_metric = id;
        if (str_is(profile_string(profile, metric->name), METRIC_SAMPLES) &&
            metric_has_unit(profile, metric, UNIT_COUNT))
            counter = id;
    }
    VEC_EACH (metric, &samples->metrics)
        metric->counter = counter;
    return NULL;
}

static struct error *read_text_metadata(struct pprof_reader *reader, const char *key,
                                        enum profile_field field)
{
    struct str text;
    TRY(text_at(reader, reader->header[field], &text));
    if (text.len)
        profile_set_text_metadata(reader->profile, str_of(key), text);
    return NULL;
}

static struct error *read_period(struct pprof_reader *reader)
{
    struct str name = STR(""), unit = STR("");
    VEC_EACH (message, &reader->messages[PROFILE_PERIOD_TYPE])
        TRY(read_value_type(reader, *message, &name, &unit));
    if (name.len)
        profile_set_text_metadata(reader->profile, STR(META_PERIOD_TYPE), name);
    if (unit.len || reader->header[PROFILE_PERIOD])
        profile_set_number_metadata(reader->profile, STR(META_PERIOD),
                                    (int64_t)reader->header[PROFILE_PERIOD], unit);
    return NULL;
}

static struct error *read_comments(struct pprof_reader *reader)
{
    CLEANUP(buffer_deinit) struct buffer lines = {0};
    VEC_EACH (index, &reader->comments) {
        struct str comment;
        TRY(text_at(reader, *index, &comment));
        buffer_add(&lines, comment);
        buffer_add_char(&lines, '\n');
    }
    if (lines.len)
        profile_set_text_metadata(reader->profile, STR(META_COMMENTS),
                                  str_drop_last(buffer_str(&lines), 1));
    return NULL;
}

static struct error *read_doc_url_or_tick_unit(struct pprof_reader *reader)
{
    struct str text;
    TRY(text_at(reader, reader->header[PROFILE_DOC_URL_OR_TICK_UNIT], &text));
    reader->tick_ns = pprof_unit_ns(text);
    if (reader->tick_ns)
        return NULL;
    if (!text.len || str_find_char(text, '/'))
        reader->tick_ns = 1;
    return read_text_metadata(reader, META_DOC_URL, PROFILE_DOC_URL_OR_TICK_UNIT);
}

// The metrics, the start and the metadata. Needs only the strings.
static struct error *pprof_read_header(struct pprof_reader *reader)
{
    if (reader->header[PROFILE_TIME])
        reader->profile->samples.start_ns = (int64_t)reader->header[PROFILE_TIME];
    if ((int64_t)reader->header[PROFILE_DURATION] > 0)
        profile_set_number_metadata(reader->profile, STR(META_DURATION),
                                    (int64_t)reader->header[PROFILE_DURATION],
                                    STR(UNIT_NANOSECONDS));
    TRY(read_metrics(reader));
    TRY(read_period(reader));
    TRY(read_comments(reader));
    TRY(read_text_metadata(reader, META_DROP_FRAMES, PROFILE_DROP_FRAMES));
    TRY(read_text_metadata(reader, META_KEEP_FRAMES, PROFILE_KEEP_FRAMES));
    return read_doc_url_or_tick_unit(reader);
}

enum { MAX_MATCH_STEPS = 200000000, MIN_MATCH_STEPS = 1000 };

static struct error *find_tables(struct pprof_reader *reader)
{
    struct cursor in = reader->file;
    for (struct proto_field field; proto_next(&in, &field);) {
        switch (field.number) {
        case PROFILE_SAMPLE:
            proto_bytes(&in, &field);
            break;
        case PROFILE_STRING: {
            struct cursor bytes = proto_bytes(&in, &field);
            VEC_PUSH(&reader->strings, {cursor_str(&bytes, cursor_left(&bytes))});
            break;
        }
        case PROFILE_SAMPLE_TYPE:
        case PROFILE_MAPPING:
        case PROFILE_LOCATION:
        case PROFILE_FUNCTION:
        case PROFILE_PERIOD_TYPE:
        case PROFILE_LABEL_SET:
            VEC_PUSH(&reader->messages[field.number], proto_bytes(&in, &field));
            break;
        case PROFILE_COMMENT:
            proto_append_numbers(&in, &field, &reader->comments);
            break;
        default:
            if (field.number < PROFILE_FIELD_COUNT)
                reader->header[field.number] = proto_number(&in, &field);
        }
    }
    TRY(proto_check(&in, "the profile"));
    if (!reader->strings.len)
        return error_new("byte %zu: the profile ends without a string table", cursor_offset(&in));
    if (reader->strings.items[0].text.len)
        return pprof_error(reader, "string 0 is not empty");
    return NULL;
}

static struct error *read_mapping(struct pprof_reader *reader, struct cursor in)
{
    uint64_t values[MAPPING_FIELD_COUNT];
    proto_read_flat(&in, values, MAPPING_FIELD_COUNT);
    TRY(proto_check(&in, "a mapping"));
    TRY(pprof_add_id(reader, &reader->mapping_ids, values[MAPPING_ID]));
    struct module module = {
        .memory_start = values[MAPPING_START],
        .memory_limit = values[MAPPING_LIMIT],
        .file_offset = values[MAPPING_OFFSET],
    };
    for (unsigned field = MAPPING_FIRST_FLAG; field < MAPPING_FIELD_COUNT; field++)
        module.flags |= (uint64_t)(values[field] != 0) << (field - MAPPING_FIRST_FLAG);
    TRY(pprof_string(reader, values[MAPPING_FILE], &module.path));
    TRY(pprof_string(reader, values[MAPPING_BUILD_ID], &module.build_id));
    uint32_t flags = module_path_flags(profile_string(reader->profile, module.path));
    VEC_PUSH(&reader->mappings, {profile_add_module(reader->profile, module), flags});
    return pprof_count_text(reader, module.path);
}

// Lines and columns are int64, and some writers say "unknown" with -1.
static uint32_t small_number(uint64_t number)
{
    return number <= UINT32_MAX ? (uint32_t)number : 0;
}

// C++ names have an argument list. Other names with parentheses stay whole: "main.(*T).f", "run
// (app.py)", "(root)". A function with neither name nor file is a symbol that was not found.
bool pprof_looks_like_symbol(const struct profile *profile, const struct frame *frame)
{
    struct str name = profile_string(profile, frame->function);
    if (!name.len)
        return !frame->file;
    const char *open = str_find_char(name, '(');
    return open && open > name.ptr && (open[-1] != ' ' || str_find(name, "::")) &&
           (str_ends_with(name, ")") || str_ends_with(name, ") const") ||
            str_ends_with(name, "&") || str_find(name, ") [clone "));
}

static uint64_t stated_naming(struct cursor in)
{
    for (struct proto_field field; proto_next(&in, &field);)
        if (field.number == FUNCTION_NAMING)
            return field.value;
    return NAMING_UNSTATED;
}

static struct error *read_function(struct pprof_reader *reader, struct cursor in)
{
    uint64_t naming = stated_naming(in);
    uint64_t values[FUNCTION_FIELD_COUNT];
    proto_read_flat(&in, values, FUNCTION_FIELD_COUNT);
    TRY(proto_check(&in, "a function"));
    TRY(pprof_add_id(reader, &reader->function_ids, values[FUNCTION_ID]));
    struct frame frame = {.start_line = small_number(values[FUNCTION_START_LINE])};
    TRY(pprof_string(reader, values[FUNCTION_NAME], &frame.function));
    TRY(pprof_string(reader, values[FUNCTION_SYSTEM_NAME], &frame.system_name));
    TRY(pprof_string(reader, values[FUNCTION_FILE], &frame.file));
    TRY(pprof_count_text(reader, frame.function ?: frame.system_name));
    // Like pprof, this takes a name that only repeats the linker's to be still mangled.
    if (!frame.function || frame.function == frame.system_name)
        frame.function = profile_intern(
            reader->profile,
            demangle(profile_string(reader->profile, frame.system_name).ptr, true, &reader->name));
    if (naming ? naming != NAMING_AS_IS : pprof_looks_like_symbol(reader->profile, &frame))
        frame.flags = FRAME_SYMBOL;
    if (naming == NAMING_JAVA_SYMBOL)
        frame.language = LANGUAGE_JAVA;
    VEC_PUSH(&reader->functions, {frame});
    return NULL;
}

// What pprof matches drop_frames against: the name up to its argument list.
static struct str name_for_matching(struct str name)
{
    if (str_starts_with(name, "."))
        name = str_skip(name, 1);
    for (size_t at = 0; at < name.len; at++) {
        struct str rest = str_skip(name, at);
        if (str_starts_with(rest, "operator()"))
            at += strlen("operator(");
        else if (rest.ptr[0] == '(' && !str_starts_with(rest, "(anonymous namespace)"))
            return str_first(name, at);
    }
    return name;
}

// Sets `is_dropped` to `to` in each function whose whole name matches the entry's pattern.
static struct error *mark_functions(struct pprof_reader *reader, const char *metadata_key, bool to)
{
    const struct profile *profile = reader->profile;
    const struct metadata_entry *entry = profile_find_metadata(profile, str_of(metadata_key));
    if (!entry)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer source = {0};
    // Go's patterns never backtrack. PCRE2's do, so the functions share an allowance for that.
    size_t steps = MAX(MAX_MATCH_STEPS / (reader->functions.len + 1), (size_t)MIN_MATCH_STEPS);
    buffer_printf(&source, "(*LIMIT_MATCH=%zu)^(?:%s)$", steps,
                  profile_string(profile, entry->text).ptr);
    struct pattern *pattern = NULL;
    struct error *err = pattern_new(buffer_str(&source), &pattern);
    VEC_EACH (function, &reader->functions) {
        bool matches = false;
        if (!err && function->frame.function && function->is_dropped != to)
            err = pattern_match(
                pattern, name_for_matching(profile_string(profile, function->frame.function)),
                &matches);
        if (matches)
            function->is_dropped = to;
    }
    pattern_free(pattern);
    return error_at(metadata_key, err);
}

// Lines run from the innermost outwards. A dropped function takes those inside it along.
static struct error *read_line(struct pprof_reader *reader, struct cursor in, enum pprof_cut *cut)
{
    uint64_t values[LINE_FIELD_COUNT];
    proto_read_flat(&in, values, LINE_FIELD_COUNT);
    TRY(proto_check(&in, "a line"));
    struct pprof_function function = {{.flags = FRAME_SYMBOL}};
    if (values[LINE_FUNCTION]) {
        uint32_t place;
        TRY(pprof_find_id(reader, &reader->function_ids, values[LINE_FUNCTION], &place));
        function = reader->functions.items[place];
    }
    if (*cut == CUT_BEFORE && !function.is_dropped) {
        *cut = CUT_AFTER;
        reader->frames.len = 0;
    }
    if (function.is_dropped)
        *cut = CUT_BEFORE;
    function.frame.line = small_number(values[LINE_NUMBER]);
    function.frame.column = small_number(values[LINE_COLUMN]);
    VEC_PUSH(&reader->frames, function.frame);
    return NULL;
}

static uint32_t add_frames_reversed(struct pprof_reader *reader, uint32_t flags)
{
    struct frame *frames = reader->frames.items;
    size_t count = reader->frames.len;
    for (size_t i = 0; i < count / 2; i++) {
        struct frame inner = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = inner;
    }
    for (size_t i = 0; i < count; i++)
        frames[i].flags |= i ? flags | FRAME_INLINED : flags;
    return profile_add_frames(reader->profile, frames, count);
}

static struct error *read_location(struct pprof_reader *reader, struct cursor in)
{
    uint64_t values[LOCATION_FIELD_COUNT] = {0};
    enum pprof_cut cut = CUT_NOTHING;
    reader->frames.len = 0;
    for (struct proto_field field; proto_next(&in, &field);) {
        if (field.number == LOCATION_LINE)
            TRY(read_line(reader, proto_bytes(&in, &field), &cut));
        else if (field.number < LOCATION_FIELD_COUNT)
            values[field.number] = proto_number(&in, &field);
    }
    TRY(proto_check(&in, "a location"));
    TRY(pprof_add_id(reader, &reader->location_ids, values[LOCATION_ID]));

    struct profile *profile = reader->profile;
    struct pprof_mapping mapping = {0};
    if (values[LOCATION_MAPPING]) {
        uint32_t place;
        TRY(pprof_find_id(reader, &reader->mapping_ids, values[LOCATION_MAPPING], &place));
        mapping = reader->mappings.items[place];
    }
    const struct module *module = &profile->code.modules.items[mapping.module];
    uint32_t flags = mapping.frame_flags | (values[LOCATION_IS_FOLDED] ? FRAME_FOLDED : 0);
    struct location location = {mapping.module, add_frames_reversed(reader, flags), NO_ADDRESS};
    if (values[LOCATION_ADDRESS] && (profile->needs.addresses || !location.frames))
        location.address = values[LOCATION_ADDRESS] - module->memory_start + module->file_offset;
    VEC_PUSH(&reader->locations, {profile_add_location(profile, location), cut});
    return NULL;
}

static struct error *read_label_set(struct pprof_reader *reader, struct cursor in)
{
    uint64_t id = 0;
    size_t start = reader->set_labels.len;
    for (struct proto_field field; proto_next(&in, &field);) {
        if (field.number == LABEL_SET_ID)
            id = proto_number(&in, &field);
        else if (field.number == LABEL_SET_LABEL)
            TRY(pprof_read_label(reader, proto_bytes(&in, &field), &reader->set_labels));
    }
    TRY(proto_check(&in, "a label set"));
    VEC_PUSH(&reader->label_sets, {start, reader->set_labels.len, NO_ID});
    return pprof_add_id(reader, &reader->label_set_ids, id);
}

static struct error *read_each(struct pprof_reader *reader, enum profile_field field,
                               struct error *(*read)(struct pprof_reader *, struct cursor))
{
    VEC_EACH (message, &reader->messages[field]) {
        reader->place = cursor_offset(message);
        TRY(read(reader, *message));
    }
    VEC_FREE(&reader->messages[field]);
    return NULL;
}

struct error *pprof_read_tables(struct pprof_reader *reader, struct str bytes,
                                struct profile *profile, struct context *context)
{
    *reader =
        (struct pprof_reader){.profile = profile, .context = context, .file = cursor_of(bytes)};
    reader->mapping_ids.noun = "mapping";
    reader->function_ids.noun = "function";
    reader->location_ids.noun = "location";
    reader->label_set_ids.noun = "label set";
    TRY(find_tables(reader));
    TRY(pprof_read_header(reader));
    TRY(read_each(reader, PROFILE_MAPPING, read_mapping));
    TRY(read_each(reader, PROFILE_FUNCTION, read_function));
    TRY(mark_functions(reader, META_DROP_FRAMES, true));
    TRY(mark_functions(reader, META_KEEP_FRAMES, false));
    TRY(read_each(reader, PROFILE_LOCATION, read_location));
    return read_each(reader, PROFILE_LABEL_SET, read_label_set);
}
