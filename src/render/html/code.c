#include "render/html/code.h"

static uint32_t page_name(struct report_code *code, uint32_t name)
{
    if (name == NO_ID)
        return 0;
    if (name >= code->name_ids.len)
        VEC_RESIZE(&code->name_ids, stack_dict_name_count(&code->dict), 0xff);
    uint32_t *id = &code->name_ids.items[name];
    if (*id == NO_ID) {
        *id = (uint32_t)code->names.len;
        VEC_PUSH(&code->names, name);
    }
    return *id;
}

static uint32_t page_name_of_text(struct report_code *code, struct str text)
{
    return text.len ? page_name(code, stack_dict_add_name(&code->dict, text)) : 0;
}

void report_code_init(struct report_code *code, const struct profile *profile,
                      const struct view *view)
{
    *code = (struct report_code){.profile = profile};
    stack_dict_init(&code->dict);
    stacks_init(&code->stacks);
    // The page's first name stands for none, so a frame that is named "" gets one of its own.
    VEC_PUSH(&code->names, stack_dict_add_name(&code->dict, STR("")));
    for (unsigned i = 0; i < NAMING_COUNT; i++) {
        code->views[i] = *view;
        code->views[i].by = i / STYLE_COUNT;
        code->views[i].names = i % STYLE_COUNT;
        code->views[i].root = NULL; // the profile has taken it over
        frame_namer_init(&code->namers[i], profile, &code->views[i], &code->dict);
    }
}

void report_code_deinit(struct report_code *code)
{
    for (unsigned i = 0; i < NAMING_COUNT; i++)
        frame_namer_deinit(&code->namers[i]);
    stack_dict_deinit(&code->dict);
    intern_deinit(&code->frames);
    intern_deinit(&code->roots);
    stacks_deinit(&code->stacks);
    id_list *lists[] = {&code->names, &code->name_ids, &code->frame_of_name, &code->chain,
                        &code->stack_ids};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        id_list_deinit(lists[i]);
}

// Fills in all but the names.
static void describe_frame(struct report_code *code, const struct frame_name *named,
                           struct report_frame *result)
{
    const struct profile *profile = code->profile;
    const struct location *location = &profile->code.locations.items[named->location];
    struct str module = profile_module_path(profile, location->module);
    struct frame_list frames = profile_frames(profile, location->frames);
    struct frame frame = frames.len ? frames.items[named->depth]
                                    : (struct frame){.flags = module_path_flags(module)};
    struct str file = profile_string(profile, frame.file);
    if (source_is_known(file, frame.line, module)) {
        result->file = page_name_of_text(code, file);
        result->line = frame.line;
        result->start_line = frame.start_line;
    }
    result->module = page_name_of_text(code, str_base_name(module));
    result->flags = frame.flags & UINT8_MAX;
    result->is_runtime = (frame.flags & FRAME_KERNEL) ||
                         code->dict.origins.items[named->function].is_runtime ||
                         module_is_runtime(module);
}

static void add_frames(struct report_code *code, uint32_t location)
{
    struct frame_name_range ranges[NAMING_COUNT];
    for (unsigned i = 0; i < NAMING_COUNT; i++)
        ranges[i] = frame_namer_location(&code->namers[i], location);
    const struct frame_namer *plain = &code->namers[PLAIN_NAMING];
    VEC_RESIZE(&code->frame_of_name, plain->frames.len, 0xff);

    for (uint32_t at = 0; at < ranges[PLAIN_NAMING].count; at++) {
        struct report_frame frame = {0};
        for (unsigned i = 0; i < NAMING_COUNT; i++)
            frame.names[i] =
                page_name(code, code->namers[i].frames.items[ranges[i].first + at].name);
        uint32_t place = ranges[PLAIN_NAMING].first + at;
        const struct frame_name *named = &plain->frames.items[place];
        describe_frame(code, named, &frame);
        if (at && named[-1].depth == named->depth) // one symbol named both: "outer->inner"
            frame.flags |= FRAME_INLINED;
        code->frame_of_name.items[place] =
            intern_add_array(&code->frames, &frame, 1, sizeof frame) - 1;
    }
}

static uint32_t push_location(struct report_code *code, uint32_t stack, uint32_t location)
{
    struct frame_namer *plain = &code->namers[PLAIN_NAMING];
    if (plain->by_location.items[location].first == NO_ID)
        add_frames(code, location);
    struct frame_name_range range = frame_namer_location(plain, location);
    return stacks_extend(&code->stacks, stack, code->frame_of_name.items + range.first,
                         range.count);
}

uint32_t report_code_stack(struct report_code *code, uint32_t profile_stack)
{
    id_list *ids = &code->stack_ids;
    if (!ids->len) {
        VEC_RESIZE(ids, code->profile->stacks.nodes.len, 0xff);
        ids->items[EMPTY_STACK] = EMPTY_STACK;
    }
    const struct stack_node *nodes = code->profile->stacks.nodes.items;
    for (code->chain.len = 0; ids->items[profile_stack] == NO_ID;
         profile_stack = nodes[profile_stack].parent)
        VEC_PUSH(&code->chain, profile_stack);
    uint32_t stack = ids->items[profile_stack];
    for (size_t i = code->chain.len; i--;) {
        uint32_t node = code->chain.items[i];
        stack = ids->items[node] = push_location(code, stack, nodes[node].item);
    }
    return stack;
}

// The samples were selected with these patterns and this text, so a match can't fail now.
static bool is_hidden(const struct view *view, struct str name)
{
    bool matches = false;
    for (size_t i = 0; i < view->hide.len && !matches; i++)
        error_free(pattern_match(view->hide.items[i], name, &matches));
    return matches;
}

uint32_t report_code_root(struct report_code *code, uint32_t labels)
{
    struct frame_namer *plain = &code->namers[PLAIN_NAMING];
    struct frame_name_range range = frame_namer_roots(plain, labels);
    id_list *names = &code->chain;
    names->len = 0;
    for (uint32_t i = 0; i < range.count; i++) {
        uint32_t name = plain->frames.items[range.first + i].name;
        if (!is_hidden(plain->view, stack_dict_name(&code->dict, name)))
            VEC_PUSH(names, page_name(code, name));
    }
    return intern_add_array(&code->roots, names->items, names->len, sizeof *names->items);
}

// `field` is the offset of a uint32_t in struct report_frame.
static const id_list *frame_column(const struct report_code *code, size_t field, id_list *column)
{
    VEC_RESIZE(column, report_code_frame_count(code), 0);
    for (uint32_t frame = 0; frame < column->len; frame++)
        memcpy(&column->items[frame], (const char *)report_code_frame(code, frame) + field,
               sizeof(uint32_t));
    return column;
}

#define FIELD(name) offsetof(struct report_frame, name)

static void put_frames(const struct report_code *code, struct report_data *data)
{
    struct json_writer *json = &data->json;
    CLEANUP(id_list_deinit) id_list column = {0};
    json_begin_object(json, "frames");
    json_put_integer(json, "count", (int64_t)report_code_frame_count(code));
    json_begin_object(json, "name");
    for (unsigned by = 0; by < NAMING_COUNT / STYLE_COUNT; by++) {
        json_begin_object(json, merge_by_words[by]);
        for (unsigned style = 0; style < STYLE_COUNT; style++) {
            size_t field = FIELD(names) + (by * STYLE_COUNT + style) * sizeof(uint32_t);
            report_data_put_near_ids(data, name_style_words[style],
                                     frame_column(code, field, &column));
        }
        json_end_object(json);
    }
    json_end_object(json);
    report_data_put_ids(data, "file", frame_column(code, FIELD(file), &column));
    report_data_put_ids(data, "line", frame_column(code, FIELD(line), &column));
    report_data_put_ids(data, "module", frame_column(code, FIELD(module), &column));
    report_data_put_bytes(data, "flags", frame_column(code, FIELD(flags), &column));
    report_data_put_bytes(data, "isRuntime", frame_column(code, FIELD(is_runtime), &column));
    json_end_object(json);
}

void report_put_stacks(const struct stack_table *stacks, const char *item_key,
                       struct report_data *data)
{
    CLEANUP(id_list_deinit) id_list column = {0};
    VEC_RESIZE(&column, stacks->nodes.len, 0);
    json_begin_object(&data->json, "stacks");
    json_put_integer(&data->json, "count", (int64_t)column.len);
    for (size_t id = EMPTY_STACK + 1; id < column.len; id++)
        column.items[id] = stacks->nodes.items[id].parent;
    report_data_put_parents(data, "parent", &column);
    for (size_t id = EMPTY_STACK + 1; id < column.len; id++)
        column.items[id] = stacks->nodes.items[id].item;
    report_data_put_ids(data, item_key, &column);
    json_end_object(&data->json);
}

static void put_roots(const struct intern_table *roots, struct json_writer *json)
{
    json_begin_array(json, "roots");
    for (uint32_t id = 0; id < intern_count(roots); id++) {
        struct str names = intern_get(roots, id);
        json_begin_array(json, NULL);
        for (size_t i = 0; i < names.len / sizeof(uint32_t); i++)
            json_put_integer(json, NULL, ((const uint32_t *)names.ptr)[i]);
        json_end_array(json);
    }
    json_end_array(json);
}

void report_code_put(struct report_code *code, struct report_data *data)
{
    struct json_writer *json = &data->json;
    json_put_integer(json, "emptyStackName", page_name_of_text(code, STR(NAME_OF_EMPTY_STACK)));
    json_begin_array(json, "names");
    for (uint32_t name = 0; name < code->names.len; name++)
        json_put_str(json, NULL, report_code_text(code, name));
    json_end_array(json);
    put_frames(code, data);
    report_put_stacks(&code->stacks, "frame", data);
    put_roots(&code->roots, json);
}
