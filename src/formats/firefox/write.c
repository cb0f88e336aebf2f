// Writes a processed profile for the Firefox Profiler.
//
// The threads share one set of tables for stacks, frames, functions and strings. A sample's weight
// is its value of the default metric, and it also carries its CPU time if the profile has that.

#include "formats/common/export.h"
#include "formats/firefox/firefox.h"
#include "io/output.h"
#include "json/writer.h"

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
    struct str path = profile_module_path(writer->profile, module);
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

// Puts a table without rows. The names of its columns are joined by spaces.
static void firefox_put_empty_table(struct json_writer *json, const char *key, const char *columns)
{
    begin_table(json, key, 0);
    CLEANUP(buffer_deinit) struct buffer name = {0};
    for (struct str rest = str_of(columns); rest.len; name.len = 0) {
        buffer_add(&name, str_take_word(&rest));
        json_put_literal(json, buffer_c_str(&name), "[]");
    }
    json_end_object(json);
}

static void put_stack_table(struct table_writer *writer, const struct stack_table *stacks)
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

// Puts "libs" and "shared". A stack's place in the file is one less than its id in `stacks`, which
// must be empty.
static void firefox_put_tables(const struct profile *profile, struct json_writer *json,
                               struct output *output, struct export_stacks *stacks)
{
    CLEANUP(table_writer_deinit)
    struct table_writer writer = {.profile = profile, .json = json, .output = output};
    VEC_RESIZE(&writer.strings_by_profile, intern_count(&profile->strings), 0);
    VEC_RESIZE(&writer.resources_by_module, profile->code.modules.len, 0xff);
    CLEANUP(id_list_deinit) id_list frames = {0};
    for (uint32_t location = 0; location < profile->code.locations.len; location++)
        VEC_PUSH(&frames, add_frame(&writer, location));
    export_stacks_init(stacks, profile, &frames);

    put_libs(&writer);
    json_begin_object(json, "shared");
    put_strings(&writer);
    put_stack_table(&writer, &stacks->table);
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

// The first version whose threads share their tables. The viewer upgrades older files, but refuses
// those that are newer than itself.
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

struct firefox_writer {
    const struct profile *profile;
    struct output *output;
    struct json_writer json;
    const struct metric *weight;
    bool is_time; // the weight is written as one
    uint32_t cpu; // a metric, or NO_ID
    double interval_ms;
    struct export_stacks stacks;
    export_thread_list threads;
    struct intern_table ids; // of threads, as text
    id_list id_uses;         // by those
};

static void firefox_writer_deinit(struct firefox_writer *writer)
{
    export_stacks_deinit(&writer->stacks);
    export_threads_deinit(&writer->threads);
    intern_deinit(&writer->ids);
    VEC_FREE(&writer->id_uses);
}

static uint32_t find_cpu_metric(const struct profile *profile)
{
    uint32_t id = profile_find_metric(profile, STR("cpu"));
    return id != NO_ID && export_is_time(profile, &profile->samples.metrics.items[id]) ? id : NO_ID;
}

static double interval_ms_of(const struct profile *profile, const struct metric *weight)
{
    const struct metadata_entry *period = profile_find_metadata(profile, STR(META_PERIOD));
    if (period && period->number > 0 &&
        (double)period->number * (double)profile->samples.stacks.len < LONGEST_EXPORT_NS &&
        str_is(profile_string(profile, period->unit), UNIT_NANOSECONDS))
        return (double)period->number / MILLISECOND_NS;
    double total = value_as_float(weight->magnitude, weight->is_float);
    if (total > 0 && export_is_time(profile, weight))
        return total / (double)profile->samples.stacks.len / MILLISECOND_NS;
    return 1;
}

static void put_categories(struct json_writer *json)
{
    json_begin_array(json, "categories");
    for (const struct firefox_category *category = firefox_categories; category->name; category++) {
        json_begin_object(json, NULL);
        json_put_text(json, "name", category->name);
        json_put_text(json, "color", category->colour);
        json_put_literal(json, "subcategories", "[\"Other\"]");
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_meta(struct firefox_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct json_writer *json = &writer->json;
    json_begin_object(json, "meta");
    json_put_integer(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_put_integer(json, "version", GECKO_VERSION);
    json_put_text(json, "product", OWN_PRODUCT);
    CLEANUP(buffer_deinit) struct buffer command = {0};
    if (export_print_command(profile, &command))
        json_put_str(json, "arguments", buffer_str(&command));
    json_put_float(json, "interval", writer->interval_ms);
    json_put_integer(json, "startTime", 0);
    if (profile->samples.event_count &&
        profile->samples.event_count == profile->samples.stacks.len) {
        double last_ms =
            ((double)profile->samples.last_ns - (double)profile->samples.start_ns) / MILLISECOND_NS;
        json_put_integer(json, "profilingStartTime", 0);
        json_put_float(json, "profilingEndTime", last_ms + writer->interval_ms);
    }
    json_put_integer(json, "processType", 0);
    json_put_integer(json, "stackwalk", 1);
    json_put_bool(json, "symbolicated", true);
    json_put_bool(json, "symbolicationNotSupported", true);
    json_put_bool(json, "usesOnlyOneStackType", true);
    json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_put_literal(json, "markerSchema", "[]");
    if (writer->cpu != NO_ID)
        json_put_literal(json, "sampleUnits",
                         "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    put_categories(json);
    json_end_object(json);
}

static void put_stacks(struct firefox_writer *writer, const id_list *rows)
{
    json_begin_array(&writer->json, "stack");
    VEC_EACH (row, rows) {
        uint32_t stack = writer->stacks.by_stack.items[writer->profile->samples.stacks.items[*row]];
        if (stack == EMPTY_STACK)
            json_put_null(&writer->json, NULL);
        else
            json_put_integer(&writer->json, NULL, stack - 1);
        output_drain(writer->output);
    }
    json_end_array(&writer->json);
}

// Every sample needs a time, and none may be earlier than the one before. Those without come first:
// an interval apart, or all at the start if the thread has real times too.
static void put_times(struct firefox_writer *writer, const id_list *rows)
{
    bool has_times = rows->len && export_time(writer->profile, VEC_LAST(rows)) != NO_TIME;
    json_begin_array(&writer->json, "time");
    for (size_t i = 0; i < rows->len; i++) {
        int64_t time_ns = export_time(writer->profile, rows->items[i]);
        json_put_float(&writer->json, NULL,
                       has_times ? (double)MAX(time_ns, 0) / MILLISECOND_NS
                                 : (double)i * writer->interval_ms);
        output_drain(writer->output);
    }
    json_end_array(&writer->json);
}

static void put_values(struct firefox_writer *writer, const char *key, const struct metric *metric,
                       bool in_ms, const id_list *rows)
{
    json_begin_array(&writer->json, key);
    VEC_EACH (row, rows) {
        union value value = metric_value(metric, *row);
        if (in_ms)
            json_put_float(&writer->json, NULL,
                           value_as_float(value, metric->is_float) / MILLISECOND_NS);
        else
            json_put_value(&writer->json, NULL, value, metric->is_float);
        output_drain(writer->output);
    }
    json_end_array(&writer->json);
}

static void put_samples(struct firefox_writer *writer, const id_list *rows)
{
    const struct profile *profile = writer->profile;
    bool is_time = writer->is_time;
    bool is_size = metric_has_unit(profile, writer->weight, UNIT_BYTES);
    json_begin_object(&writer->json, "samples");
    json_put_integer(&writer->json, "length", (int64_t)rows->len);
    json_put_text(&writer->json, "weightType",
                  is_time   ? "tracing-ms"
                  : is_size ? "bytes"
                            : "samples");
    put_stacks(writer, rows);
    put_times(writer, rows);
    put_values(writer, "weight", writer->weight, is_time, rows);
    if (writer->cpu != NO_ID)
        put_values(writer, "threadCPUDelta", &profile->samples.metrics.items[writer->cpu], false,
                   rows);
    json_end_object(&writer->json);
}

static void print_id(const struct profile *profile, const struct label *id, struct buffer *text)
{
    if (id)
        label_print(profile, id, text);
    else
        buffer_add_text(text, "unknown");
}

// A thread that changed its name is several, whose ids get a suffix as they do in samply. Returns
// whether this is its process's main one.
static bool put_ids(struct firefox_writer *writer, const struct export_thread *thread)
{
    CLEANUP(buffer_deinit) struct buffer pid = {0};
    CLEANUP(buffer_deinit) struct buffer tid = {0};
    print_id(writer->profile, thread->pid, &pid);
    print_id(writer->profile, thread->tid, &tid);
    uint32_t id = intern_add(&writer->ids, buffer_str(&tid));
    VEC_RESIZE(&writer->id_uses, intern_count(&writer->ids), 0);
    uint32_t earlier = writer->id_uses.items[id]++;
    if (earlier)
        buffer_printf(&tid, ".%u", earlier);
    json_put_str(&writer->json, "pid", buffer_str(&pid));
    json_put_str(&writer->json, "tid", buffer_str(&tid));
    return writer->threads.len == 1 || str_equal(buffer_str(&pid), buffer_str(&tid));
}

static void put_thread(struct firefox_writer *writer, const struct export_thread *thread)
{
    struct json_writer *json = &writer->json;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    if (thread->comm)
        label_print(writer->profile, thread->comm, &name);
    json_begin_object(json, NULL);
    json_put_str(json, "name", buffer_str(&name));
    bool is_main = put_ids(writer, thread);
    json_put_bool(json, "isMainThread", is_main);
    if (is_main && name.len)
        json_put_str(json, "processName", buffer_str(&name));
    json_put_text(json, "processType", "default");
    json_put_integer(json, "processStartupTime", 0);
    json_put_null(json, "processShutdownTime");
    json_put_integer(json, "registerTime", 0);
    json_put_null(json, "unregisterTime");
    json_put_literal(json, "pausedRanges", "[]");
    firefox_put_empty_table(json, "markers", "data name startTime endTime phase category");
    put_samples(writer, &thread->rows);
    json_end_object(json);
}

static void warn_of_omissions(const struct firefox_writer *writer, struct warnings *warnings)
{
    const struct profile *profile = writer->profile;
    struct omissions omissions = omissions_of(profile);
    omissions_add_unit(&omissions, writer->weight);
    omissions_add_metrics(&omissions, profile->samples.default_metric, writer->cpu);
    omissions_add_labels(&omissions, STR(THREAD_LABELS));
    omissions_add_code(&omissions, DETAIL_MODULES | DETAIL_FRAME_KINDS);
    omissions_add_metadata(&omissions, STR(META_COMMAND "," META_PERIOD));
    omissions_end(&omissions, "firefox", warnings);
    if (profile->samples.event_count < profile->samples.stacks.len)
        warnings_add(warnings, WARNING_NOTE,
                     "firefox needs a time for each sample, so those without get made-up ones");
}

// Stacks are written once, and labels once for each thread.
static struct error *check_size(const struct firefox_writer *writer, const struct limits *limits)
{
    CLEANUP(id_list_deinit) id_list rows = {0};
    VEC_EACH (thread, &writer->threads)
        if (thread->rows.len)
            VEC_PUSH(&rows, thread->rows.items[0]);
    return export_check_size(writer->profile, &rows, (struct row_shape){0}, limits);
}

struct error *firefox_write(const struct profile *profile, const struct write_options *options,
                            struct output *output, struct context *context)
{
    const struct sample_table *samples = &profile->samples;
    const struct metric *weight = &samples->metrics.items[samples->default_metric];
    TRY(export_check_has_values(profile, "firefox"));
    if (samples->event_count &&
        (double)samples->last_ns - (double)samples->start_ns >= LONGEST_EXPORT_NS)
        return error_new("the events are too far apart in time for firefox");
    CLEANUP(firefox_writer_deinit)
    struct firefox_writer writer = {.profile = profile,
                                    .output = output,
                                    .json = {&output->buffer},
                                    .weight = weight,
                                    .is_time = export_is_time(profile, weight),
                                    .cpu = find_cpu_metric(profile),
                                    .interval_ms = interval_ms_of(profile, weight)};
    export_threads(profile, profile->samples.default_metric, writer.cpu, &writer.threads);
    TRY(check_size(&writer, context->limits));

    json_begin_object(&writer.json, NULL);
    put_meta(&writer);
    firefox_put_tables(profile, &writer.json, output, &writer.stacks);
    json_begin_array(&writer.json, "threads");
    VEC_EACH (thread, &writer.threads)
        put_thread(&writer, thread);
    json_end_array(&writer.json);
    json_end_object(&writer.json);
    warn_of_omissions(&writer, &context->warnings);
    return NULL;
}
