#include "formats/firefox/write_tables.h"

#include "formats/firefox/firefox.h"

// The columns of each table that vary. Cells are places in other tables or numbers; NO_ID is none.
enum { FRAME_FUNC, FRAME_CATEGORY, FRAME_INLINE_DEPTH, FRAME_LINE, FRAME_COLUMN, FRAME_WIDTH };
enum { FUNC_NAME, FUNC_RESOURCE, FUNC_SOURCE, FUNC_LINE, FUNC_WIDTH };
enum { RESOURCE_MODULE, RESOURCE_NAME, RESOURCE_WIDTH };
enum { SOURCE_FILE, SOURCE_WIDTH };

struct table_writer {
    const struct profile *profile;
    struct json_writer *json;
    struct output *output;
    struct intern_table strings, frames, funcs, resources, sources;
    // So that a long text that many frames share is read once. 0 and NO_ID until first used.
    id_list strings_by_profile, resources_by_module;
};

static void table_writer_deinit(struct table_writer *writer)
{
    struct intern_table *tables[] = {&writer->strings, &writer->frames, &writer->funcs,
                                     &writer->resources, &writer->sources};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
    VEC_FREE(&writer->strings_by_profile);
    VEC_FREE(&writer->resources_by_module);
}

static uint32_t add_row(struct intern_table *table, const uint32_t *cells, size_t width)
{
    return intern_add_array(table, cells, width, sizeof *cells) - 1;
}

static uint32_t cell_of(const struct str *row, size_t column)
{
    return ((const uint32_t *)(const void *)row->ptr)[column];
}

static uint32_t add_string(struct table_writer *writer, uint32_t string)
{
    uint32_t *own = &writer->strings_by_profile.items[string];
    if (!*own)
        *own = intern_add(&writer->strings, profile_string(writer->profile, string));
    return *own;
}

static uint32_t add_resource(struct table_writer *writer, uint32_t module)
{
    struct str path =
        profile_string(writer->profile, writer->profile->code.modules.items[module].path);
    uint32_t *resource = &writer->resources_by_module.items[module];
    if (!path.len || *resource != NO_ID)
        return *resource;
    uint32_t cells[RESOURCE_WIDTH] = {module, intern_add(&writer->strings, str_base_name(path))};
    return *resource = add_row(&writer->resources, cells, RESOURCE_WIDTH);
}

static uint32_t category_of(uint32_t flags)
{
    uint32_t id = 0;
    while (firefox_categories[id + 1].name && !(firefox_categories[id].flags & flags))
        id++;
    return id;
}

static uint32_t add_frame(struct table_writer *writer, uint32_t location)
{
    struct frame frame = export_frame(writer->profile, location);
    uint32_t func[FUNC_WIDTH] = {add_string(writer, frame.function), NO_ID, NO_ID,
                                 frame.start_line ? frame.start_line : NO_ID};
    func[FUNC_RESOURCE] =
        add_resource(writer, writer->profile->code.locations.items[location].module);
    if (frame.file)
        func[FUNC_SOURCE] =
            add_row(&writer->sources, (uint32_t[]){add_string(writer, frame.file)}, SOURCE_WIDTH);
    // Without addresses, all that counts of the depth of inlining is whether it is 0.
    uint32_t cells[FRAME_WIDTH] = {add_row(&writer->funcs, func, FUNC_WIDTH),
                                   category_of(frame.flags), (frame.flags & FRAME_INLINED) != 0,
                                   frame.line ? frame.line : NO_ID,
                                   frame.column ? frame.column : NO_ID};
    return add_row(&writer->frames, cells, FRAME_WIDTH);
}

// `none` is the JSON for a cell of NO_ID.
static void put_column(struct table_writer *writer, const char *key,
                       const struct intern_table *table, size_t column, const char *none)
{
    json_begin_array(writer->json, key);
    VEC_EACH (row, &table->list) {
        if (cell_of(row, column) == NO_ID)
            json_put_literal(writer->json, NULL, none);
        else
            json_put_integer(writer->json, NULL, cell_of(row, column));
        output_drain(writer->output);
    }
    json_end_array(writer->json);
}

static void put_constant(struct table_writer *writer, const char *key,
                         const struct intern_table *table, const char *literal)
{
    json_begin_array(writer->json, key);
    for (size_t row = 0; row < table->list.len; row++)
        json_put_literal(writer->json, NULL, literal);
    json_end_array(writer->json);
}

static void begin_table(struct json_writer *json, const char *key, size_t length)
{
    json_begin_object(json, key);
    json_put_integer(json, "length", (int64_t)length);
}

void firefox_put_empty_table(struct json_writer *json, const char *key, const char *columns)
{
    begin_table(json, key, 0);
    CLEANUP(buffer_deinit) struct buffer name = {0};
    for (struct str rest = str_of(columns); rest.len; name.len = 0) {
        buffer_add(&name, str_take_word(&rest));
        json_put_literal(json, buffer_c_str(&name), "[]");
    }
    json_end_object(json);
}

static void put_stacks(struct table_writer *writer, const struct stack_table *stacks)
{
    struct json_writer *json = writer->json;
    begin_table(json, "stackTable", stacks->nodes.len - 1);
    json_begin_array(json, "prefix");
    for (size_t id = EMPTY_STACK + 1; id < stacks->nodes.len; id++) {
        if (stacks->nodes.items[id].parent == EMPTY_STACK)
            json_put_null(json, NULL);
        else
            json_put_integer(json, NULL, stacks->nodes.items[id].parent - 1);
        output_drain(writer->output);
    }
    json_end_array(json);
    json_begin_array(json, "frame");
    for (size_t id = EMPTY_STACK + 1; id < stacks->nodes.len; id++) {
        json_put_integer(json, NULL, stacks->nodes.items[id].item);
        output_drain(writer->output);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_frames(struct table_writer *writer)
{
    const struct intern_table *frames = &writer->frames;
    begin_table(writer->json, "frameTable", frames->list.len);
    put_column(writer, "func", frames, FRAME_FUNC, "null");
    put_column(writer, "category", frames, FRAME_CATEGORY, "null");
    put_column(writer, "inlineDepth", frames, FRAME_INLINE_DEPTH, "0");
    put_column(writer, "line", frames, FRAME_LINE, "null");
    put_column(writer, "column", frames, FRAME_COLUMN, "null");
    put_constant(writer, "subcategory", frames, "0");
    put_constant(writer, "address", frames, "-1");
    put_constant(writer, "nativeSymbol", frames, "null");
    put_constant(writer, "innerWindowID", frames, "0");
    json_end_object(writer->json);
}

static void put_funcs(struct table_writer *writer)
{
    const struct intern_table *funcs = &writer->funcs;
    begin_table(writer->json, "funcTable", funcs->list.len);
    put_column(writer, "name", funcs, FUNC_NAME, "null");
    put_column(writer, "resource", funcs, FUNC_RESOURCE, "-1");
    put_column(writer, "source", funcs, FUNC_SOURCE, "null");
    put_column(writer, "lineNumber", funcs, FUNC_LINE, "null");
    put_constant(writer, "columnNumber", funcs, "null");
    put_constant(writer, "isJS", funcs, "false");
    put_constant(writer, "relevantForJS", funcs, "false");
    json_end_object(writer->json);
}

static void put_resources(struct table_writer *writer)
{
    const struct intern_table *resources = &writer->resources;
    begin_table(writer->json, "resourceTable", resources->list.len);
    put_column(writer, "name", resources, RESOURCE_NAME, "null");
    put_constant(writer, "host", resources, "null");
    put_constant(writer, "type", resources, "1"); // a library
    json_begin_array(writer->json, "lib");
    for (size_t lib = 0; lib < resources->list.len; lib++)
        json_put_integer(writer->json, NULL, (int64_t)lib);
    json_end_array(writer->json);
    json_end_object(writer->json);
}

static void put_libs(struct table_writer *writer)
{
    struct json_writer *json = writer->json;
    json_begin_array(json, "libs");
    VEC_EACH (row, &writer->resources.list) {
        struct module module = writer->profile->code.modules.items[cell_of(row, RESOURCE_MODULE)];
        struct str path = profile_string(writer->profile, module.path);
        json_begin_object(json, NULL);
        json_put_str(json, "name", str_base_name(path));
        json_put_str(json, "path", path);
        json_put_str(json, "debugName", str_base_name(path));
        json_put_str(json, "debugPath", path);
        json_put_text(json, "arch", "");
        json_put_text(json, "breakpadId", "");
        if (module.build_id)
            json_put_str(json, "codeId", profile_string(writer->profile, module.build_id));
        else
            json_put_null(json, "codeId");
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_strings(struct table_writer *writer)
{
    json_begin_array(writer->json, "stringArray");
    for (uint32_t id = 0; id < intern_count(&writer->strings); id++) {
        json_put_str(writer->json, NULL, intern_get(&writer->strings, id));
        output_drain(writer->output);
    }
    json_end_array(writer->json);
}

void firefox_put_tables(const struct profile *profile, struct json_writer *json,
                        struct output *output, struct export_stacks *stacks)
{
    CLEANUP(table_writer_deinit) struct table_writer writer = {profile, json, output};
    VEC_RESIZE(&writer.strings_by_profile, intern_count(&profile->strings), 0);
    VEC_RESIZE(&writer.resources_by_module, profile->code.modules.len, 0xff);
    CLEANUP(id_list_deinit) id_list frames = {0};
    for (uint32_t location = 0; location < profile->code.locations.len; location++)
        VEC_PUSH(&frames, add_frame(&writer, location));
    export_stacks_init(stacks, profile, &frames);

    put_libs(&writer);
    json_begin_object(json, "shared");
    put_strings(&writer);
    put_stacks(&writer, &stacks->table);
    put_frames(&writer);
    put_funcs(&writer);
    put_resources(&writer);
    begin_table(json, "sources", writer.sources.list.len);
    put_column(&writer, "filename", &writer.sources, SOURCE_FILE, "null");
    put_constant(&writer, "uuid", &writer.sources, "null");
    json_end_object(json);
    firefox_put_empty_table(json, "nativeSymbols", "libIndex address name functionSize");
    json_end_object(json);
}
