// Reads the tables of a pprof file that its samples refer to.
#include "formats/pprof/reader.h"
#include "symbols/demangle.h"
#include "text/pattern.h"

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

// As C++ has. Other names with parentheses stay whole: "main.(*T).f", "run (app.py)", "(root)".
static bool has_argument_list(struct str name)
{
    const char *open = str_find_char(name, '(');
    return open && open > name.ptr && (open[-1] != ' ' || str_find(name, "::")) &&
           (str_ends_with(name, ")") || str_ends_with(name, ") const") ||
            str_ends_with(name, "&") || str_find(name, ") [clone "));
}

static struct error *read_function(struct pprof_reader *reader, struct cursor in)
{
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
    if (has_argument_list(profile_string(reader->profile, frame.function)))
        frame.flags = FRAME_SYMBOL;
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

// Sets `is_dropped` to `to` in each function whose whole name matches the fact's pattern.
static struct error *mark_functions(struct pprof_reader *reader, const char *metadata_key, bool to)
{
    const struct profile *profile = reader->profile;
    const struct metadata_entry *fact = profile_find_metadata(profile, str_of(metadata_key));
    if (!fact)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer source = {0};
    // Go's patterns never backtrack. PCRE2's do, so the functions share an allowance for that.
    size_t steps = MAX(MAX_MATCH_STEPS / (reader->functions.len + 1), (size_t)MIN_MATCH_STEPS);
    buffer_printf(&source, "(*LIMIT_MATCH=%zu)^(?:%s)$", steps,
                  profile_string(profile, fact->text).ptr);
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
    struct pprof_function function = {0};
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

struct error *pprof_read_tables(struct pprof_reader *reader)
{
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
