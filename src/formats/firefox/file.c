// Reads the JSON of a Gecko or processed profile into a `struct firefox_file`.
//
// A Gecko profile keeps its allocations among its markers, and those are moved into tables like the
// ones that a processed profile has.

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/lines.h"
#include "formats/firefox/firefox.h"

static enum sample_table_name read_type(struct json_reader *json)
{
    struct str type = json_read_text(json);
    if (str_is(type, "Native allocation"))
        return NATIVE_ALLOCATIONS;
    return str_is(type, "JS allocation") ? JS_ALLOCATIONS : SAMPLE_TABLE_COUNT;
}

// A marker's stack is a thread with one sample.
static void read_backtrace(struct json_reader *json, struct data_table *sample)
{
    JSON_EACH_KEY (json, key)
        if (str_is(key, "samples") && json_peek(json) == JSON_OBJECT)
            data_table_read(sample, json);
}

static void read_payload(struct firefox_thread *thread, struct json_reader *json)
{
    enum sample_table_name name = SAMPLE_TABLE_COUNT;
    double size = NAN;
    CLEANUP(data_table_deinit) struct data_table sample = {0};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "type"))
            name = read_type(json);
        else if (str_is(key, "size"))
            size = json_read_cell(json);
        else if (str_is(key, "stack") && json_peek(json) == JSON_OBJECT)
            read_backtrace(json, &sample);
    }
    if (name == SAMPLE_TABLE_COUNT || isnan(size))
        return;
    data_table_append(&thread->tables[name], COL_WEIGHT, size);
    data_table_append(&thread->tables[name], COL_STACK, data_table_cell(&sample, COL_STACK, 0));
    data_table_append(&thread->tables[name], COL_TIME, data_table_cell(&sample, COL_TIME, 0));
}

// A Gecko marker is a row whose only object is its payload. A processed profile has bare payloads.
static void read_row(struct firefox_thread *thread, struct json_reader *json)
{
    if (json_peek(json) != JSON_ARRAY)
        return;
    JSON_EACH_ITEM (json)
        if (json_peek(json) == JSON_OBJECT)
            read_payload(thread, json);
}

// Reads a thread's "markers", and adds the allocations to its tables.
static void firefox_read_markers(struct firefox_thread *thread, struct json_reader *json)
{
    if (json_peek(json) != JSON_OBJECT)
        return;
    JSON_EACH_KEY (json, key)
        if (str_is(key, "data"))
            JSON_EACH_ITEM (json)
                read_row(thread, json);
}

enum { OLDEST_GECKO = 3, NEWEST_GECKO = 37, NEWEST_PROCESSED = 77 };

// Firefox nests processes once, and its old tools put all that under a key.
enum { DEEPEST_PROCESS = 4 };

static const char *const code_table_keys[CODE_TABLE_COUNT] = {
    "stackTable", "frameTable", "funcTable", "resourceTable", "sources", "sourceLocationTable"};
static const char *const sample_table_keys[SAMPLE_TABLE_COUNT] = {"samples", "nativeAllocations",
                                                                  "jsAllocations"};

static const struct firefox_meta unknown_meta = {NAN, NAN, NAN, NAN, NAN};

static void code_tables_deinit(struct code_tables *code)
{
    for (size_t i = 0; i < CODE_TABLE_COUNT; i++)
        data_table_deinit(&code->tables[i]);
    VEC_FREE(&code->strings);
    VEC_FREE(&code->libs);
}

static void thread_deinit(struct firefox_thread *thread)
{
    for (size_t i = 0; i < SAMPLE_TABLE_COUNT; i++)
        data_table_deinit(&thread->tables[i]);
    code_tables_deinit(&thread->own);
}

static void process_deinit(struct firefox_process *process)
{
    VEC_EACH (category, &process->meta.categories)
        VEC_FREE(&category->subcategory_flags);
    VEC_FREE(&process->meta.categories);
    code_tables_deinit(&process->shared);
    VEC_EACH (thread, &process->threads)
        thread_deinit(thread);
    VEC_FREE(&process->threads);
}

void firefox_file_deinit(struct firefox_file *file)
{
    intern_deinit(&file->strings);
    process_deinit(&file->root);
    VEC_EACH (process, &file->children)
        process_deinit(process);
    VEC_FREE(&file->children);
}

static uint32_t read_text(struct firefox_file *file, struct json_reader *json)
{
    return intern_add(&file->strings, json_read_text(json));
}

static void read_texts(struct firefox_file *file, struct json_reader *json, id_list *texts)
{
    texts->len = 0;
    JSON_EACH_ITEM (json)
        VEC_PUSH(texts, read_text(file, json));
}

// Before Gecko's version 5, libraries and other processes were strings that hold JSON.
struct embedded_json {
    struct json_reader json, *outer;
    struct buffer text;
};

static struct json_reader *embedded_begin(struct embedded_json *embedded, struct json_reader *json)
{
    if (json_peek(json) != JSON_STRING)
        return json;
    embedded->outer = json;
    buffer_add(&embedded->text, json_read_string(json));
    json_reader_init_text(&embedded->json, buffer_str(&embedded->text));
    return &embedded->json;
}

static void embedded_end(struct embedded_json *embedded)
{
    struct error *err = embedded->outer ? json_finish(&embedded->json) : NULL;
    if (err)
        json_fail(embedded->outer, "in the JSON of this string, %s", err->message);
    error_free(err);
    json_reader_deinit(&embedded->json);
    buffer_deinit(&embedded->text);
}

static uint64_t read_address(struct json_reader *json)
{
    double number = json_read_cell(json);
    return number >= 0 && number < 0x1p64 ? (uint64_t)number : 0;
}

static struct firefox_lib read_lib(struct firefox_file *file, struct json_reader *json)
{
    struct firefox_lib lib = {.number = file->lib_count++};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "start"))
            lib.start = read_address(json);
        else if (str_is(key, "end"))
            lib.end = read_address(json);
        else if (str_is(key, "offset"))
            lib.offset = read_address(json);
        else if (str_is(key, "name"))
            lib.name = read_text(file, json);
        else if (str_is(key, "path"))
            lib.path = read_text(file, json);
        else if (str_is(key, "codeId"))
            lib.code_id = read_text(file, json);
        else if (str_is(key, "breakpadId"))
            lib.breakpad_id = read_text(file, json);
    }
    return lib;
}

static void read_libs(struct firefox_file *file, struct json_reader *outer, lib_list *libs)
{
    CLEANUP(embedded_end) struct embedded_json embedded = {0};
    struct json_reader *json = embedded_begin(&embedded, outer);
    libs->len = 0;
    JSON_EACH_ITEM (json)
        VEC_PUSH(libs, read_lib(file, json));
    if (json->failed)
        libs->len = 0;
}

static void read_code_table(struct firefox_file *file, struct json_reader *json, struct str key,
                            struct code_tables *code)
{
    if (str_is(key, "stringArray") || str_is(key, "stringTable")) {
        if (json_peek(json) == JSON_ARRAY)
            read_texts(file, json, &code->strings);
        else // one release of the viewer saved its own object
            JSON_EACH_KEY (json, inner)
                if (str_is(inner, "_array"))
                    read_texts(file, json, &code->strings);
    } else if (str_is(key, "libs")) {
        read_libs(file, json, &code->libs);
    } else {
        for (size_t i = 0; i < CODE_TABLE_COUNT; i++) {
            if (str_is(key, code_table_keys[i])) {
                data_table_read(&code->tables[i], json);
                data_table_apply_flags(&code->tables[i], (enum code_table)i);
                break;
            }
        }
    }
}

// samply writes "12.1" for the second thread or process that has the id 12.
static double read_id(struct json_reader *json)
{
    if (json_peek(json) != JSON_STRING)
        return json_read_cell(json);
    struct str text = json_read_string(json);
    int64_t id;
    return number_parse_int(str_take_until(&text, '.'), &id) ? (double)id : NAN;
}

static struct data_table *find_sample_table(struct firefox_thread *thread, struct str key)
{
    for (size_t i = 0; i < SAMPLE_TABLE_COUNT; i++)
        if (str_is(key, sample_table_keys[i]))
            return &thread->tables[i];
    return NULL;
}

static void read_thread(struct firefox_file *file, struct json_reader *json,
                        struct firefox_process *process)
{
    struct firefox_thread thread = {.pid = NAN, .tid = NAN};
    JSON_EACH_KEY (json, key) {
        struct data_table *samples = find_sample_table(&thread, key);
        if (samples)
            data_table_read(samples, json);
        else if (str_is(key, "name"))
            thread.name = read_text(file, json);
        else if (str_is(key, "processName"))
            thread.process_name = read_text(file, json);
        else if (str_is(key, "pid"))
            thread.pid = read_id(json);
        else if (str_is(key, "tid"))
            thread.tid = read_id(json);
        else if (str_is(key, "markers"))
            firefox_read_markers(&thread, json);
        else
            read_code_table(file, json, key, &thread.own);
    }
    size_t rows = 0;
    for (size_t i = 0; i < SAMPLE_TABLE_COUNT; i++)
        rows += data_table_column(&thread.tables[i], COL_STACK)->cells.len;
    if (rows && !json->failed)
        VEC_PUSH(&process->threads, thread);
    else
        thread_deinit(&thread);
}

// samply names a category after each compiler of V8, SpiderMonkey and JavaScriptCore.
static bool is_of_jit(struct str name)
{
    static const char *const compilers[] = {"Baseline", "Ion", "Maglev", "Turbofan", "Liftoff",
                                            "DFG",      "FTL", "BBQ",    "OMG"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        if (str_starts_with(name, compilers[i]))
            return !str_ends_with(name, "Interpreter");
    return str_find(name, "JIT");
}

static uint32_t read_category_name(struct json_reader *json)
{
    struct str name = json_read_text(json);
    for (const struct firefox_category *known = firefox_categories; known->name; known++)
        if (str_is(name, known->name))
            return known->flags;
    return is_of_jit(name) ? FRAME_JIT : 0;
}

static struct listed_category read_category(struct json_reader *json)
{
    struct listed_category category = {0};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "name"))
            category.flags = read_category_name(json);
        else if (str_is(key, "subcategories"))
            JSON_EACH_ITEM (json)
                VEC_PUSH(&category.subcategory_flags, read_category_name(json) & FRAME_JIT);
    }
    return category;
}

static void read_units(struct firefox_file *file, struct json_reader *json,
                       struct firefox_meta *meta)
{
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "time"))
            meta->time_unit = read_text(file, json);
        else if (str_is(key, "threadCPUDelta"))
            meta->cpu_unit = read_text(file, json);
    }
}

static void read_meta(struct firefox_file *file, struct json_reader *json,
                      struct firefox_meta *meta)
{
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "version"))
            meta->gecko_version = json_read_cell(json);
        else if (str_is(key, "preprocessedProfileVersion"))
            meta->processed_version = json_read_float(json);
        else if (str_is(key, "startTime"))
            meta->start_ms = json_read_cell(json);
        else if (str_is(key, "profilingStartTime"))
            meta->profiling_start_ms = json_read_cell(json);
        else if (str_is(key, "interval"))
            meta->interval_ms = json_read_cell(json);
        else if (str_is(key, "product"))
            meta->is_from_scorch = str_is(json_read_text(json), OWN_PRODUCT);
        else if (str_is(key, "arguments"))
            meta->arguments = read_text(file, json);
        else if (str_is(key, "sampleUnits") && json_peek(json) == JSON_OBJECT)
            read_units(file, json, meta);
        else if (str_is(key, "categories") && json_peek(json) == JSON_ARRAY)
            JSON_EACH_ITEM (json)
                VEC_PUSH(&meta->categories, read_category(json));
    }
}

// A processed profile also has the version of the Gecko one that it was made from. That is ignored.
static void check_version(struct json_reader *json, const struct firefox_meta *meta)
{
    bool is_processed = !isnan(meta->processed_version);
    double version = is_processed ? meta->processed_version : meta->gecko_version;
    int oldest = is_processed ? 0 : OLDEST_GECKO;
    int newest = is_processed ? NEWEST_PROCESSED : NEWEST_GECKO;
    if (isnan(version))
        json_fail(json, "the Firefox profile has no version number");
    else if (version < oldest || version > newest)
        json_fail(json, "version %g of Firefox's %s format is not one that scorch knows (%d to %d)",
                  version, is_processed ? "processed" : "Gecko", oldest, newest);
}

static void read_shared(struct firefox_file *file, struct json_reader *json,
                        struct code_tables *shared)
{
    JSON_EACH_KEY (json, key)
        read_code_table(file, json, key, shared);
    if (json->failed)
        code_tables_deinit(shared);
}

static void read_process(struct firefox_file *file, struct json_reader *json,
                         struct firefox_process *process, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_PROCESS
static void read_child(struct firefox_file *file, struct json_reader *outer, unsigned depth)
{
    CLEANUP(embedded_end) struct embedded_json embedded = {0};
    struct firefox_process child = {.meta = unknown_meta};
    read_process(file, embedded_begin(&embedded, outer), &child, depth + 1);
    if (child.has_meta && child.threads.len) {
        VEC_PUSH(&file->children, child);
        return;
    }
    if (child.threads.len)
        json_fail(outer, "a process lacks its \"meta\"");
    process_deinit(&child);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_PROCESS
static void read_members(struct firefox_file *file, struct json_reader *json,
                         struct firefox_process *process, bool are_threads, unsigned depth)
{
    JSON_EACH_ITEM (json) {
        if (json_take_null(json)) // a process that didn't answer in time
            continue;
        if (are_threads && json_peek(json) != JSON_STRING)
            read_thread(file, json, process);
        else
            read_child(file, json, depth);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_PROCESS
static void read_process(struct firefox_file *file, struct json_reader *json,
                         struct firefox_process *process, unsigned depth)
{
    if (depth > DEEPEST_PROCESS)
        json_fail(json, "processes are nested more than %d deep, which Firefox never does",
                  DEEPEST_PROCESS);
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "meta")) {
            read_meta(file, json, &process->meta);
            if (process == &file->root)
                check_version(json, &process->meta);
            process->has_meta = !json->failed;
        } else if (str_is(key, "libs")) {
            read_libs(file, json, &process->shared.libs);
        } else if (str_is(key, "shared")) {
            read_shared(file, json, &process->shared);
        } else if (str_is(key, "threads") || str_is(key, "processes")) {
            read_members(file, json, process, str_is(key, "threads"), depth);
        } else if (str_is(key, "profile")) {
            read_process(file, json, process, depth + 1);
        }
    }
}

void firefox_file_read(struct firefox_file *file, struct json_reader *json)
{
    file->root.meta = unknown_meta;
    read_process(file, json, &file->root, 0);
    if (!file->root.has_meta)
        json_fail(json, "the Firefox profile lacks its \"meta\"");
}
