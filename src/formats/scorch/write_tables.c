// Turns a profile's strings, modules, locations, stacks, labels and metadata into the columns of
// table chunks.

#include "formats/scorch/payloads.h"

enum {
    SHORTEST_HEX = 8, // digits; shorter ones are more likely words or small numbers
    FULL_COLUMN = 1 << 20,
};

enum column_role {
    HOLDS_STRINGS = 1 << 0,
    LEADS = 1 << 1, // its length says how many entries there are, so it is stored even if all zeros
};

static const uint8_t column_roles[TABLES_COLUMN_COUNT] = {
    [COLUMN_STRING_SIZE] = LEADS,
    [COLUMN_MODULE_PATH] = LEADS | HOLDS_STRINGS,
    [COLUMN_MODULE_BUILD_ID] = HOLDS_STRINGS,
    [COLUMN_FUNCTION_NAME] = LEADS | HOLDS_STRINGS,
    [COLUMN_FUNCTION_SYSTEM_NAME] = HOLDS_STRINGS,
    [COLUMN_FUNCTION_FILE] = HOLDS_STRINGS,
    [COLUMN_LOCATION_MODULE] = LEADS,
    [COLUMN_FRAME_FUNCTION] = LEADS,
    [COLUMN_STACK_PARENT] = LEADS,
    [COLUMN_NODE_CHOICE] = LEADS,
    [COLUMN_LABEL_KEY] = LEADS | HOLDS_STRINGS,
    [COLUMN_LABEL_KEY + PAIR_TEXT] = HOLDS_STRINGS,
    [COLUMN_LABEL_KEY + PAIR_UNIT] = HOLDS_STRINGS,
    [COLUMN_METADATA_KEY] = LEADS | HOLDS_STRINGS,
    [COLUMN_METADATA_KEY + PAIR_TEXT] = HOLDS_STRINGS,
    [COLUMN_METADATA_KEY + PAIR_UNIT] = HOLDS_STRINGS,
    [COLUMN_METRIC_NAME] = LEADS | HOLDS_STRINGS,
    [COLUMN_METRIC_UNIT] = HOLDS_STRINGS,
    [COLUMN_PROFILE_START] = LEADS,
    [COLUMN_PROFILE_DEFAULT_ROOT] = HOLDS_STRINGS,
};

static void put(struct table_writer *writer, unsigned tag, uint64_t number)
{
    VEC_PUSH(&writer->columns[tag], number);
}

// Valid until the next call for the same table.
static uint32_t *file_id_of(struct table_writer *writer, enum scorch_table table, uint32_t id)
{
    id_list *ids = &writer->file_ids[table];
    if (id >= ids->len)
        VEC_RESIZE(ids, (size_t)id + 1, 0);
    return &ids->items[id];
}

// Gives the entry's id in the file, and says whether it is new and so has to be stored.
static bool claim(struct table_writer *writer, enum scorch_table table, uint32_t id,
                  uint32_t *file_id)
{
    uint32_t *slot = file_id_of(writer, table, id);
    bool is_new =
        !*slot && (id || table == TABLE_LOCATIONS); // a profile's location 0 is a real one
    if (is_new)
        *slot = ++writer->counts[table];
    *file_id = *slot;
    return is_new;
}

static int hex_digit(char c)
{
    if (char_is_digit(c))
        return c - '0';
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool is_hex(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (hex_digit(text.ptr[i]) < 0)
            return false;
    return text.len >= SHORTEST_HEX && text.len % 2 == 0;
}

static uint32_t put_string(struct table_writer *writer, const struct profile *profile,
                           uint32_t string)
{
    uint32_t id;
    if (!claim(writer, TABLE_STRINGS, string, &id))
        return id;
    struct str text = profile_string(profile, string);
    if (!is_hex(text)) {
        put(writer, COLUMN_STRING_SIZE, text.len << 1);
        buffer_add(&writer->text, text);
        return id;
    }
    put(writer, COLUMN_STRING_SIZE, (text.len / 2) << 1 | 1);
    for (size_t i = 0; i < text.len; i += 2)
        buffer_add_char(&writer->hex,
                        (char)(hex_digit(text.ptr[i]) * 16 + hex_digit(text.ptr[i + 1])));
    return id;
}

// All are stored, under the profile's own ids: pprof takes the first for the main program.
static void put_new_modules(struct table_writer *writer, const struct profile *profile)
{
    while (writer->counts[TABLE_MODULES] + 1 < profile->code.modules.len) {
        const struct module *module = &profile->code.modules.items[++writer->counts[TABLE_MODULES]];
        put(writer, COLUMN_MODULE_PATH, module->path);
        put(writer, COLUMN_MODULE_BUILD_ID, module->build_id);
        put(writer, COLUMN_MODULE_START, module->memory_start);
        put(writer, COLUMN_MODULE_LIMIT, module->memory_limit);
        put(writer, COLUMN_MODULE_OFFSET, module->file_offset);
        put(writer, COLUMN_MODULE_FLAGS, module->flags);
    }
}

static void put_changed_faults(struct table_writer *writer, const struct profile *profile)
{
    VEC_RESIZE(&writer->faults, profile->code.module_faults.len, MODULE_VALID);
    for (uint32_t module = 1; module < writer->faults.len; module++) {
        if (writer->faults.items[module] == profile_module_fault(profile, module))
            continue;
        writer->faults.items[module] = profile_module_fault(profile, module);
        put(writer, COLUMN_FAULT_MODULE, module);
        put(writer, COLUMN_FAULT_KIND, writer->faults.items[module]);
    }
}

static uint32_t put_function(struct table_writer *writer, const struct frame *frame)
{
    uint32_t key[] = {frame->function, frame->system_name, frame->file, frame->start_line};
    uint32_t id = intern_add_array(&writer->functions, key, COUNT_OF(key), sizeof *key);
    if (id > writer->counts[TABLE_FUNCTIONS]) {
        writer->counts[TABLE_FUNCTIONS] = id;
        for (unsigned i = 0; i < COUNT_OF(key); i++)
            put(writer, COLUMN_FUNCTION_NAME + i, key[i]);
    }
    return id;
}

// Returns how many there are.
static size_t put_frames(struct table_writer *writer, const struct profile *profile, uint32_t list)
{
    struct frame_list frames = profile_frames(profile, list);
    for (const struct frame *frame = frames.items; frames.len && frame < frames.items + frames.len;
         frame++) {
        put(writer, COLUMN_FRAME_FUNCTION, put_function(writer, frame));
        put(writer, COLUMN_FRAME_LINE, (uint64_t)frame->line - frame->start_line);
        put(writer, COLUMN_FRAME_COLUMN, frame->column);
        put(writer, COLUMN_FRAME_FLAGS, frame->flags | frame->language << LANGUAGE_SHIFT);
    }
    writer->longest_list = MAX(writer->longest_list, frames.len);
    return frames.len;
}

static uint32_t put_location(struct table_writer *writer, const struct profile *profile,
                             uint32_t location_id)
{
    uint32_t id;
    if (!claim(writer, TABLE_LOCATIONS, location_id, &id))
        return id;
    const struct location *location = &profile->code.locations.items[location_id];
    put(writer, COLUMN_LOCATION_MODULE, location->module);
    put(writer, COLUMN_LOCATION_ADDRESS,
        kernel_origin_offset(writer->kernel_origin, location->address));
    put(writer, COLUMN_LOCATION_FRAMES, put_frames(writer, profile, location->frames));
    if (!location->frames && location->address != NO_ADDRESS)
        VEC_PUSH(&writer->unresolved, location_id);
    return id;
}

uint32_t table_writer_stack(struct table_writer *writer, const struct profile *profile,
                            uint32_t stack)
{
    uint32_t id;
    if (!claim(writer, TABLE_STACKS, stack, &id))
        return id;
    const struct stack_node *nodes = profile->stacks.nodes.items;
    id_list *chain = &writer->chain;
    uint32_t parent = stack;
    for (chain->len = 0; parent != EMPTY_STACK && !*file_id_of(writer, TABLE_NODES, parent);
         parent = nodes[parent].parent)
        VEC_PUSH(chain, parent);

    put(writer, COLUMN_STACK_PARENT, *file_id_of(writer, TABLE_NODES, parent));
    put(writer, COLUMN_STACK_NODES, chain->len);
    callees_start_chain(&writer->callees);
    for (size_t i = chain->len; i--;) {
        *file_id_of(writer, TABLE_NODES, chain->items[i]) = ++writer->counts[TABLE_NODES];
        uint32_t location = put_location(writer, profile, nodes[chain->items[i]].item);
        uint32_t choice = callees_choose(&writer->callees, location);
        put(writer, COLUMN_NODE_CHOICE, choice);
        if (choice == NEW_CALLEE)
            put(writer, COLUMN_NODE_LOCATION, location);
    }
    return id;
}

static void put_pair(struct table_writer *writer, unsigned key_tag, struct label pair)
{
    put(writer, key_tag + PAIR_KEY, pair.key);
    put(writer, key_tag + PAIR_IS_NUMBER, pair.is_number);
    put(writer, key_tag + PAIR_TEXT, pair.text);
    put(writer, key_tag + PAIR_NUMBER, (uint64_t)pair.number);
    put(writer, key_tag + PAIR_UNIT, pair.unit);
}

uint32_t table_writer_labels(struct table_writer *writer, const struct profile *profile,
                             uint32_t set)
{
    uint32_t id;
    if (!claim(writer, TABLE_LABEL_SETS, set, &id))
        return id;
    struct label_set labels = profile_labels(profile, set);
    writer->longest_list = MAX(writer->longest_list, labels.len);
    put(writer, COLUMN_SET_LABELS, labels.len);
    for (size_t i = 0; i < labels.len; i++)
        put_pair(writer, COLUMN_LABEL_KEY, labels.items[i]);
    return id;
}

bool table_writer_is_full(const struct table_writer *writer)
{
    return writer->columns[COLUMN_NODE_CHOICE].len + writer->columns[COLUMN_LABEL_KEY].len >=
           FULL_COLUMN;
}

static void put_late_symbols(struct table_writer *writer, const struct profile *profile)
{
    size_t kept = 0;
    VEC_EACH (location, &writer->unresolved) {
        uint32_t frames = profile->code.locations.items[*location].frames;
        if (!frames) {
            writer->unresolved.items[kept++] = *location;
            continue;
        }
        put(writer, COLUMN_SYMBOL_LOCATION, *file_id_of(writer, TABLE_LOCATIONS, *location));
        put(writer, COLUMN_SYMBOL_FRAMES, put_frames(writer, profile, frames));
    }
    writer->unresolved.len = kept;
}

static void put_changed_metadata(struct table_writer *writer, const struct profile *profile)
{
    size_t stored_count = writer->metadata.len;
    VEC_RESIZE(&writer->metadata, profile->metadata.len, 0);
    for (size_t i = 0; i < profile->metadata.len; i++) {
        struct metadata_entry entry = profile->metadata.items[i],
                              stored = writer->metadata.items[i];
        if (i < stored_count && entry.text == stored.text && entry.number == stored.number &&
            entry.unit == stored.unit && entry.is_number == stored.is_number)
            continue;
        writer->metadata.items[i] = entry;
        put_pair(writer, COLUMN_METADATA_KEY,
                 (struct label){entry.key, entry.text, entry.number, entry.unit, entry.is_number});
    }
}

// The metrics and the profile's own settings are few, and are stored whole whenever any has
// changed.
static void put_changed_settings(struct table_writer *writer, const struct profile *profile)
{
    writer->longest_list = MAX(writer->longest_list, profile->samples.metrics.len);
    VEC_EACH (metric, &profile->samples.metrics) {
        put(writer, COLUMN_METRIC_NAME, metric->name);
        put(writer, COLUMN_METRIC_UNIT, metric->unit);
        put(writer, COLUMN_METRIC_COUNTER, metric->counter == NO_ID ? 0 : metric->counter + 1);
        put(writer, COLUMN_METRIC_IS_FLOAT, metric->is_float);
    }
    put(writer, COLUMN_PROFILE_START, (uint64_t)profile->samples.start_ns);
    put(writer, COLUMN_PROFILE_DEFAULT_METRIC, profile->samples.default_metric);
    put(writer, COLUMN_PROFILE_DEFAULT_ROOT, profile->default_root);
    put(writer, COLUMN_PROFILE_IS_INCOMPLETE, !profile->is_complete);

    number_list now = {0}, *stored = &writer->settings;
    for (unsigned tag = COLUMN_METRIC_NAME; tag <= COLUMN_PROFILE_IS_INCOMPLETE; tag++)
        VEC_EACH (number, &writer->columns[tag])
            VEC_PUSH(&now, *number);
    if (now.len && now.len == stored->len &&
        !memcmp(now.items, stored->items, now.len * sizeof *now.items))
        for (unsigned tag = COLUMN_METRIC_NAME; tag <= COLUMN_PROFILE_IS_INCOMPLETE; tag++)
            writer->columns[tag].len = 0;
    VEC_FREE(stored);
    *stored = now;
}

// Column by column, which keeps texts of a kind together.
static void put_strings(struct table_writer *writer, const struct profile *profile)
{
    for (unsigned tag = 0; tag < TABLES_COLUMN_COUNT; tag++)
        if (column_roles[tag] & HOLDS_STRINGS)
            VEC_EACH (string, &writer->columns[tag])
                *string = put_string(writer, profile, (uint32_t)*string);
}

static bool column_is_needed(const number_list *numbers, unsigned tag)
{
    VEC_EACH (number, numbers)
        if (*number || column_roles[tag] & LEADS)
            return true;
    return false;
}

bool table_writer_flush(struct table_writer *writer, const struct profile *profile,
                        struct payload *payload)
{
    put_new_modules(writer, profile);
    put_changed_faults(writer, profile);
    put_late_symbols(writer, profile);
    put_changed_metadata(writer, profile);
    put_changed_settings(writer, profile);
    put_strings(writer, profile);

    size_t waiting = 0;
    for (unsigned tag = 0; tag < TABLES_COLUMN_COUNT; tag++)
        waiting += writer->columns[tag].len;
    if (!waiting)
        return false;
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        put(writer, COLUMN_FIRST_IDS, (uint64_t)writer->stored[table] + 1);
        writer->stored[table] = writer->counts[table];
    }
    for (unsigned tag = 0; tag < TABLES_COLUMN_COUNT; tag++) {
        if (column_is_needed(&writer->columns[tag], tag))
            payload_add_numbers(payload, tag, &writer->columns[tag]);
        writer->columns[tag].len = 0;
    }
    if (writer->text.len)
        payload_add_bytes(payload, COLUMN_STRING_TEXT, buffer_str(&writer->text));
    if (writer->hex.len)
        payload_add_bytes(payload, COLUMN_STRING_HEX, buffer_str(&writer->hex));
    writer->text.len = writer->hex.len = 0;
    callees_deinit(&writer->callees);
    return true;
}

void table_writer_deinit(struct table_writer *writer)
{
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        VEC_FREE(&writer->file_ids[table]);
    for (unsigned tag = 0; tag < TABLES_COLUMN_COUNT; tag++)
        VEC_FREE(&writer->columns[tag]);
    intern_deinit(&writer->functions);
    VEC_FREE(&writer->unresolved);
    VEC_FREE(&writer->faults);
    VEC_FREE(&writer->metadata);
    VEC_FREE(&writer->settings);
    buffer_deinit(&writer->text);
    buffer_deinit(&writer->hex);
    callees_deinit(&writer->callees);
    VEC_FREE(&writer->chain);
}
