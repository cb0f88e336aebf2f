// A processed profile. Samples weigh the default metric, and carry their CPU time if there is one.

#include "formats/common/export.h"
#include "formats/firefox/firefox.h"
#include "formats/firefox/write_tables.h"

// The first version whose threads share their tables. The viewer upgrades older files, but refuses
// those that are newer than itself.
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

struct firefox_writer {
    const struct profile *profile;
    struct output *output;
    struct json_writer json;
    const struct metric *weight;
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

static bool has_unit(const struct profile *profile, const struct metric *metric, const char *unit)
{
    return str_is(profile_string(profile, metric->unit), unit);
}

static uint32_t find_cpu_metric(const struct profile *profile)
{
    uint32_t id = profile_find_metric(profile, STR("cpu"));
    return id != NO_ID && has_unit(profile, &profile->samples.metrics.items[id], UNIT_NANOSECONDS)
               ? id
               : NO_ID;
}

static double interval_ms_of(const struct profile *profile, const struct metric *weight)
{
    const struct metadata_entry *period = profile_find_metadata(profile, STR(META_PERIOD));
    if (period && period->number > 0 &&
        str_is(profile_string(profile, period->unit), UNIT_NANOSECONDS))
        return (double)period->number / NS_PER_MS;
    double total = value_as_float(weight->magnitude, weight->is_float);
    if (total > 0 && has_unit(profile, weight, UNIT_NANOSECONDS))
        return total / (double)profile->samples.stacks.len / NS_PER_MS;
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
    json_put_text(json, "product", "scorch");
    const struct metadata_entry *command = profile_find_metadata(profile, STR(META_COMMAND));
    if (command)
        json_put_str(json, "arguments", profile_string(profile, command->text));
    json_put_float(json, "interval", writer->interval_ms);
    json_put_integer(json, "startTime", 0);
    if (profile->samples.event_count &&
        profile->samples.event_count == profile->samples.stacks.len) {
        double last_ms =
            ((double)profile->samples.last_ns - (double)profile->samples.start_ns) / NS_PER_MS;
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
                       has_times ? (double)MAX(time_ns, 0) / NS_PER_MS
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
                           value_as_float(value, metric->is_float) / NS_PER_MS);
        else
            json_put_value(&writer->json, NULL, value, metric->is_float);
        output_drain(writer->output);
    }
    json_end_array(&writer->json);
}

static void put_samples(struct firefox_writer *writer, const id_list *rows)
{
    const struct profile *profile = writer->profile;
    bool is_time = has_unit(profile, writer->weight, UNIT_NANOSECONDS);
    bool is_size = has_unit(profile, writer->weight, UNIT_BYTES);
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
    const struct metric *weight = &profile->samples.metrics.items[profile->samples.default_metric];
    CLEANUP(firefox_writer_deinit)
    struct firefox_writer writer = {profile,
                                    output,
                                    {&output->buffer},
                                    weight,
                                    find_cpu_metric(profile),
                                    interval_ms_of(profile, weight)};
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
