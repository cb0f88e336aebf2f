// Adds the entries of table chunks to a profile, and maps the file's ids to the profile's. An entry
// that was lost with a damaged chunk gets a stand-in, so that later samples can still be read.

#include "base/memory.h"
#include "formats/scorch/payloads.h"

// Compression never fits more entries than this in a byte. So the number of lost bytes bounds the
// memory that a gap in the ids can ask for.
enum { MAX_ENTRIES_PER_BYTE = 1024 };

static const char *const table_names[TABLE_COUNT] = {
    "string", "module", "function", "location", "node", "stack", "label set",
};

void table_reader_init(struct table_reader *reader, struct profile *profile)
{
    *reader = (struct table_reader){.profile = profile};
    reader->stand_ins[TABLE_FUNCTIONS] = profile_add_frames(profile, &(struct frame){0}, 1);
    reader->stand_ins[TABLE_LOCATIONS] =
        profile_add_location(profile, (struct location){.address = NO_ADDRESS});
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        VEC_PUSH(&reader->profile_ids[table], reader->stand_ins[table]);
}

void table_reader_deinit(struct table_reader *reader)
{
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        VEC_FREE(&reader->profile_ids[table]);
    error_free(reader->fault);
    callees_deinit(&reader->callees);
    buffer_deinit(&reader->digits);
    VEC_FREE(&reader->frames);
    VEC_FREE(&reader->labels);
}

void table_reader_note_loss(struct table_reader *reader, uint64_t bytes)
{
    struct profile *profile = reader->profile;
    struct frame lost = {.function = profile_intern(profile, STR("[lost]"))};
    uint32_t *stand_ins = reader->stand_ins;
    stand_ins[TABLE_FUNCTIONS] = profile_add_frames(profile, &lost, 1);
    stand_ins[TABLE_LOCATIONS] = profile_add_frame_location(profile, lost);
    stand_ins[TABLE_NODES] = stacks_push(&profile->stacks, EMPTY_STACK, stand_ins[TABLE_LOCATIONS]);
    stand_ins[TABLE_STACKS] = stand_ins[TABLE_NODES];
    reader->lost_bytes += bytes;
}

uint32_t table_reader_look_up(struct table_reader *reader, enum scorch_table table, uint64_t id)
{
    if (LIKELY(id < reader->profile_ids[table].len))
        return reader->profile_ids[table].items[id];
    if (!reader->lost_bytes && !reader->fault)
        reader->fault = error_new("%s %ju is not defined", table_names[table], (uintmax_t)id);
    return reader->stand_ins[table];
}

struct error *table_reader_need_metric(struct table_reader *reader, size_t id)
{
    if (id < reader->profile->samples.metrics.len)
        return NULL;
    if (!reader->lost_bytes || id >= LONGEST_LIST)
        return error_new("metric %zu is not defined", id);
    AUTO_FREE char *name = memory_printf("lost-%zu", id);
    profile_add_metric(reader->profile, str_of(name), STR(UNIT_COUNT));
    return NULL;
}

struct error *table_reader_check(struct table_reader *reader)
{
    struct error *fault = reader->fault;
    reader->fault = NULL;
    return fault;
}

static bool has_more(const struct table_reader *reader, unsigned tag)
{
    return column_left(&reader->columns[tag]);
}

static uint64_t take(struct table_reader *reader, unsigned tag)
{
    return column_next(&reader->columns[tag]);
}

static uint32_t take_id(struct table_reader *reader, unsigned tag, enum scorch_table table)
{
    return table_reader_look_up(reader, table, take(reader, tag));
}

static uint32_t take_string(struct table_reader *reader, unsigned tag)
{
    return take_id(reader, tag, TABLE_STRINGS);
}

// A number of entries that are to be taken from the column `from`, which must have them.
static size_t take_count(struct table_reader *reader, unsigned tag, unsigned from, size_t most)
{
    uint64_t count = take(reader, tag);
    if (count <= MIN(most, column_left(&reader->columns[from])))
        return count;
    reader->columns[count > most ? tag : from].failed = true;
    return 0;
}

static struct error *find_columns(struct table_reader *reader, struct str payload)
{
    memset(reader->columns, 0, sizeof reader->columns);
    reader->text = reader->hex = cursor_of(STR(""));
    struct cursor in = cursor_of(payload);
    while (cursor_left(&in)) {
        uint64_t tag;
        struct str bytes = payload_take(&in, &tag);
        if (tag == COLUMN_STRING_TEXT)
            reader->text = cursor_of(bytes);
        else if (tag == COLUMN_STRING_HEX)
            reader->hex = cursor_of(bytes);
        else if (tag && tag < TABLES_COLUMN_COUNT)
            reader->columns[tag] = column_of(bytes);
    }
    return in.failed ? error_new("a column is cut short") : NULL;
}

static struct error *fill_gaps(struct table_reader *reader)
{
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        id_list *ids = &reader->profile_ids[table];
        uint64_t first = take(reader, COLUMN_FIRST_IDS);
        if (first < ids->len || first - ids->len > reader->lost_bytes * MAX_ENTRIES_PER_BYTE)
            return error_new("%s %ju comes where %zu should", table_names[table], (uintmax_t)first,
                             ids->len);
        while (ids->len < first)
            VEC_PUSH(ids, reader->stand_ins[table]);
    }
    return NULL;
}

static struct str spell_hex(struct buffer *digits, struct str bytes)
{
    digits->len = 0;
    buffer_add_hex(digits, bytes);
    return buffer_str(digits);
}

static void read_strings(struct table_reader *reader)
{
    while (has_more(reader, COLUMN_STRING_SIZE)) {
        uint64_t size = take(reader, COLUMN_STRING_SIZE);
        struct str text = size & 1 ? spell_hex(&reader->digits, cursor_str(&reader->hex, size >> 1))
                                   : cursor_str(&reader->text, size >> 1);
        VEC_PUSH(&reader->profile_ids[TABLE_STRINGS], profile_intern(reader->profile, text));
    }
    reader->columns[COLUMN_STRING_TEXT].failed = reader->text.failed;
    reader->columns[COLUMN_STRING_HEX].failed = reader->hex.failed;
}

static void read_modules(struct table_reader *reader)
{
    while (has_more(reader, COLUMN_MODULE_PATH)) {
        struct module module = {
            .path = take_string(reader, COLUMN_MODULE_PATH),
            .build_id = take_string(reader, COLUMN_MODULE_BUILD_ID),
            .memory_start = take(reader, COLUMN_MODULE_START),
            .memory_limit = take(reader, COLUMN_MODULE_LIMIT),
            .file_offset = take(reader, COLUMN_MODULE_OFFSET),
            .flags = take(reader, COLUMN_MODULE_FLAGS),
        };
        VEC_PUSH(&reader->profile_ids[TABLE_MODULES], profile_add_module(reader->profile, module));
    }
    while (has_more(reader, COLUMN_FAULT_MODULE)) {
        uint32_t module = take_id(reader, COLUMN_FAULT_MODULE, TABLE_MODULES);
        uint64_t fault = take(reader, COLUMN_FAULT_KIND);
        if (module && fault <= MODULE_LACKS_NAMES)
            profile_set_module_fault(reader->profile, module, (enum module_fault)fault);
    }
}

static void read_functions(struct table_reader *reader)
{
    while (has_more(reader, COLUMN_FUNCTION_NAME)) {
        struct frame frame = {
            .function = take_string(reader, COLUMN_FUNCTION_NAME),
            .system_name = take_string(reader, COLUMN_FUNCTION_SYSTEM_NAME),
            .file = take_string(reader, COLUMN_FUNCTION_FILE),
            .start_line = (uint32_t)take(reader, COLUMN_FUNCTION_START_LINE),
        };
        VEC_PUSH(&reader->profile_ids[TABLE_FUNCTIONS],
                 profile_add_frames(reader->profile, &frame, 1));
    }
}

static uint32_t take_frames(struct table_reader *reader, unsigned count_tag)
{
    reader->frames.len = 0;
    size_t count = take_count(reader, count_tag, COLUMN_FRAME_FUNCTION, LONGEST_LIST);
    for (size_t i = 0; i < count; i++) {
        uint32_t function = take_id(reader, COLUMN_FRAME_FUNCTION, TABLE_FUNCTIONS);
        struct frame frame = profile_frames(reader->profile, function).items[0];
        frame.line = frame.start_line + (uint32_t)take(reader, COLUMN_FRAME_LINE);
        frame.column = (uint32_t)take(reader, COLUMN_FRAME_COLUMN);
        uint32_t flags = (uint32_t)take(reader, COLUMN_FRAME_FLAGS);
        frame.flags = flags & ((1U << LANGUAGE_SHIFT) - 1);
        frame.language = flags >> LANGUAGE_SHIFT;
        VEC_PUSH(&reader->frames, frame);
    }
    return profile_add_frames(reader->profile, reader->frames.items, reader->frames.len);
}

static void read_locations(struct table_reader *reader)
{
    struct profile *profile = reader->profile;
    while (has_more(reader, COLUMN_LOCATION_MODULE)) {
        struct location location = {
            .module = take_id(reader, COLUMN_LOCATION_MODULE, TABLE_MODULES),
            .frames = take_frames(reader, COLUMN_LOCATION_FRAMES),
            .address = take(reader, COLUMN_LOCATION_ADDRESS),
        };
        if (location.frames && !profile->needs.addresses)
            location.address = NO_ADDRESS;
        VEC_PUSH(&reader->profile_ids[TABLE_LOCATIONS], profile_add_location(profile, location));
    }
    while (has_more(reader, COLUMN_SYMBOL_LOCATION)) {
        uint32_t id = take_id(reader, COLUMN_SYMBOL_LOCATION, TABLE_LOCATIONS);
        uint32_t frames = take_frames(reader, COLUMN_SYMBOL_FRAMES);
        struct location *location = &profile->code.locations.items[id];
        if (!location->frames && location->address != NO_ADDRESS)
            location->frames = frames;
    }
}

static uint32_t take_node_location(struct table_reader *reader)
{
    uint32_t location = 0;
    uint64_t choice = take(reader, COLUMN_NODE_CHOICE);
    if (choice == NEW_CALLEE) {
        uint64_t id = take(reader, COLUMN_NODE_LOCATION);
        location = (uint32_t)MIN(id, (uint64_t)NO_ID);
        callees_add(&reader->callees, location);
    } else if (!callees_follow(&reader->callees, choice, &location)) {
        reader->columns[COLUMN_NODE_CHOICE].failed = true;
    }
    return table_reader_look_up(reader, TABLE_LOCATIONS, location);
}

static void read_stacks(struct table_reader *reader)
{
    callees_deinit(&reader->callees);
    while (has_more(reader, COLUMN_STACK_PARENT)) {
        uint32_t stack = take_id(reader, COLUMN_STACK_PARENT, TABLE_NODES);
        callees_start_chain(&reader->callees);
        size_t count = take_count(reader, COLUMN_STACK_NODES, COLUMN_NODE_CHOICE, SIZE_MAX);
        for (size_t i = 0; i < count; i++) {
            stack = stacks_push(&reader->profile->stacks, stack, take_node_location(reader));
            VEC_PUSH(&reader->profile_ids[TABLE_NODES], stack);
        }
        VEC_PUSH(&reader->profile_ids[TABLE_STACKS], stack);
    }
}

static struct label take_pair(struct table_reader *reader, unsigned key_tag)
{
    return (struct label){
        .key = take_string(reader, key_tag + PAIR_KEY),
        .is_number = take(reader, key_tag + PAIR_IS_NUMBER) != 0,
        .text = take_string(reader, key_tag + PAIR_TEXT),
        .number = (int64_t)take(reader, key_tag + PAIR_NUMBER),
        .unit = take_string(reader, key_tag + PAIR_UNIT),
    };
}

static void read_label_sets(struct table_reader *reader)
{
    while (has_more(reader, COLUMN_SET_LABELS)) {
        reader->labels.len = 0;
        size_t count = take_count(reader, COLUMN_SET_LABELS, COLUMN_LABEL_KEY, LONGEST_LIST);
        for (size_t i = 0; i < count; i++)
            VEC_PUSH(&reader->labels, take_pair(reader, COLUMN_LABEL_KEY));
        VEC_PUSH(&reader->profile_ids[TABLE_LABEL_SETS],
                 profile_add_labels(reader->profile, reader->labels.items, reader->labels.len));
    }
}

// Aliases are words of the command, so if a file holds its secrets, they may be among them.
static bool has_masked_command(const struct profile *profile, uint32_t stored)
{
    const struct metadata_entry *command = profile_find_metadata(profile, STR(META_COMMAND));
    return stored && command && command->text != stored;
}

static uint32_t aliases_within_command(struct profile *profile, uint32_t aliases)
{
    struct str command =
        profile_string(profile, profile_find_metadata(profile, STR(META_COMMAND))->text);
    CLEANUP(buffer_deinit) struct buffer kept = {0};
    for (struct str rest = profile_string(profile, aliases); rest.len;) {
        struct str line = str_take_until(&rest, '\n'), second = line;
        struct str first = str_take_until(&second, '/');
        if (memmem(command.ptr, command.len, first.ptr, first.len) ||
            memmem(command.ptr, command.len, second.ptr, second.len))
            buffer_printf(&kept, "%.*s\n", STR_ARGS(line));
    }
    return profile_intern(profile, buffer_str(&kept));
}

static void read_metadata(struct table_reader *reader)
{
    struct profile *profile = reader->profile;
    uint32_t command = 0;
    while (has_more(reader, COLUMN_METADATA_KEY)) {
        struct label entry = take_pair(reader, COLUMN_METADATA_KEY);
        struct str key = profile_string(profile, entry.key);
        if (str_is(key, META_COMMAND))
            command = entry.text;
        if (str_is(key, META_ALIASES) && has_masked_command(profile, command))
            entry.text = aliases_within_command(profile, entry.text);
        if (entry.is_number)
            profile_set_number_metadata(profile, key, entry.number,
                                        profile_string(profile, entry.unit));
        else
            profile_set_text_metadata(profile, key, profile_string(profile, entry.text));
    }
}

static struct error *read_metric(struct table_reader *reader, uint32_t id, size_t count)
{
    struct profile *profile = reader->profile;
    uint32_t name = take_string(reader, COLUMN_METRIC_NAME);
    uint32_t unit = take_string(reader, COLUMN_METRIC_UNIT);
    uint64_t counter = take(reader, COLUMN_METRIC_COUNTER);
    bool is_float = take(reader, COLUMN_METRIC_IS_FLOAT);
    if (reader->lost_bytes && !name)
        TRY(table_reader_need_metric(reader, id));
    else if (id == profile->samples.metrics.len)
        profile_add_metric(profile, profile_string(profile, name), profile_string(profile, unit));
    struct metric *metric = &profile->samples.metrics.items[id];
    if (metric->is_float && !is_float)
        return error_new("metric %u turns from real numbers to whole ones", id);
    if (is_float)
        profile_make_metric_float(profile, id);
    // Text that was lost comes back empty.
    metric->name = name ? name : metric->name;
    metric->unit = unit ? unit : metric->unit;
    metric->counter = counter && counter <= count ? (uint32_t)counter - 1 : NO_ID;
    return NULL;
}

static struct error *read_settings(struct table_reader *reader)
{
    if (!has_more(reader, COLUMN_PROFILE_START))
        return NULL;
    struct profile *profile = reader->profile;
    size_t count = column_left(&reader->columns[COLUMN_METRIC_NAME]);
    if (count > LONGEST_LIST)
        return error_new("%zu metrics are more than the format allows", count);
    for (uint32_t id = 0; id < count; id++)
        TRY(read_metric(reader, id, count));
    uint64_t default_metric = take(reader, COLUMN_PROFILE_DEFAULT_METRIC);
    if (default_metric && default_metric >= count)
        return error_new("metric %ju is not defined", (uintmax_t)default_metric);
    profile->samples.default_metric = (uint32_t)default_metric;
    profile->samples.start_ns = (int64_t)take(reader, COLUMN_PROFILE_START);
    profile->default_root = take_string(reader, COLUMN_PROFILE_DEFAULT_ROOT);
    reader->was_incomplete = take(reader, COLUMN_PROFILE_IS_INCOMPLETE);
    return NULL;
}

struct error *table_reader_add(struct table_reader *reader, struct str payload)
{
    TRY(find_columns(reader, payload));
    TRY(fill_gaps(reader));
    read_strings(reader);
    TRY(read_settings(reader)); // before labels: the default root decides which are needed
    read_modules(reader);
    read_functions(reader);
    read_locations(reader);
    read_stacks(reader);
    read_label_sets(reader);
    read_metadata(reader);
    for (unsigned tag = 0; tag < TABLES_COLUMN_COUNT; tag++)
        if (reader->columns[tag].failed)
            return error_new("column %u is malformed or too short", tag);
    return table_reader_check(reader);
}
