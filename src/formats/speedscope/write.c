// Writes a speedscope file, with a profile of the default metric for each thread.
//
// speedscope has one axis for both time and weight. So only a metric of time can keep the samples'
// times, and it is written as frames that open and close.

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "formats/common/export.h"
#include "formats/speedscope/speedscope.h"
#include "json/writer.h"

struct speedscope_writer {
    const struct profile *profile;
    const struct metric *metric;
    bool is_time; // it is written as one
    struct output *output;
    struct json_writer json;
    VEC(struct frame) frames; // one for each name, as speedscope would split a function by line
    bool has_merged_lines;
    struct export_stacks stacks; // of places in `frames`
    export_thread_list threads;
    id_list opening; // scratch
};

static void speedscope_writer_deinit(struct speedscope_writer *writer)
{
    VEC_FREE(&writer->frames);
    export_stacks_deinit(&writer->stacks);
    export_threads_deinit(&writer->threads);
    VEC_FREE(&writer->opening);
}

static void list_frames(struct speedscope_writer *writer)
{
    const struct profile *profile = writer->profile;
    CLEANUP(id_list_deinit) id_list by_name = {0};
    CLEANUP(id_list_deinit) id_list by_location = {0};
    VEC_RESIZE(&by_name, intern_count(&profile->strings), 0xff);
    for (uint32_t location = 0; location < profile->code.locations.len; location++) {
        struct frame frame = export_frame(profile, location);
        uint32_t *place = &by_name.items[frame.function];
        if (*place == NO_ID) {
            *place = (uint32_t)writer->frames.len;
            VEC_PUSH(&writer->frames, frame);
        }
        struct frame *known = &writer->frames.items[*place];
        if (known->file != frame.file || known->line != frame.line) {
            writer->has_merged_lines = true;
            known->line = known->column = 0;
        }
        VEC_PUSH(&by_location, *place);
    }
    export_stacks_init(&writer->stacks, profile, &by_location);
}

static void put_frames(struct speedscope_writer *writer)
{
    struct json_writer *json = &writer->json;
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    VEC_EACH (frame, &writer->frames) {
        json_begin_object(json, NULL);
        json_put_str(json, "name", profile_string(writer->profile, frame->function));
        if (frame->file)
            json_put_str(json, "file", profile_string(writer->profile, frame->file));
        if (frame->line || frame->start_line)
            json_put_integer(json, "line", frame->line ? frame->line : frame->start_line);
        if (frame->column)
            json_put_integer(json, "col", frame->column);
        json_end_object(json);
        output_drain(writer->output);
    }
    json_end_array(json);
    json_end_object(json);
}

static void add_id(struct buffer *name, const struct profile *profile, const char *word,
                   const struct label *id)
{
    if (!id)
        return;
    buffer_printf(name, "%s%s ", name->len ? " " : "", word);
    label_print(profile, id, name);
}

// As py-spy names its profiles: Process 7 Thread 8 "worker".
static void put_name(struct speedscope_writer *writer, const struct export_thread *thread)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    add_id(&name, writer->profile, "Process", thread->pid);
    add_id(&name, writer->profile, "Thread", thread->tid);
    bool has_id = name.len > 0;
    if (thread->comm) {
        buffer_add_text(&name, has_id ? " \"" : "");
        label_print(writer->profile, thread->comm, &name);
        buffer_add_text(&name, has_id ? "\"" : "");
    }
    json_put_str(&writer->json, "name", buffer_str(&name));
}

static uint32_t stack_of(const struct speedscope_writer *writer, uint32_t row)
{
    return writer->stacks.by_stack.items[writer->profile->samples.stacks.items[row]];
}

static void put_samples(struct speedscope_writer *writer, const id_list *rows)
{
    struct json_writer *json = &writer->json;
    bool is_float = writer->metric->is_float;
    json_begin_array(json, "samples");
    VEC_EACH (row, rows) {
        writer->opening.len = 0;
        stacks_append_items(&writer->stacks.table, stack_of(writer, *row), &writer->opening);
        json_begin_array(json, NULL);
        VEC_EACH (frame, &writer->opening)
            json_put_integer(json, NULL, *frame);
        json_end_array(json);
        output_drain(writer->output);
    }
    json_end_array(json);
    union value total = {0};
    json_begin_array(json, "weights");
    VEC_EACH (row, rows) {
        json_put_value(json, NULL, metric_value(writer->metric, *row), is_float);
        value_add(&total, metric_value(writer->metric, *row), is_float);
        output_drain(writer->output);
    }
    json_end_array(json);
    json_put_value(json, "endValue", total, is_float);
}

static void put_event(struct speedscope_writer *writer, const char *type, uint32_t frame,
                      int64_t at_ns)
{
    json_begin_object(&writer->json, NULL);
    json_put_text(&writer->json, "type", type);
    json_put_integer(&writer->json, "frame", frame);
    json_put_integer(&writer->json, "at", at_ns);
    json_end_object(&writer->json);
    output_drain(writer->output);
}

// Closes and opens the frames in which two stacks differ. A parent's id is the lower one.
static void put_change(struct speedscope_writer *writer, uint32_t from, uint32_t to, int64_t at_ns)
{
    const struct stack_node *nodes = writer->stacks.table.nodes.items;
    for (writer->opening.len = 0; from != to;) {
        if (from > to) {
            put_event(writer, "C", nodes[from].item, at_ns);
            from = nodes[from].parent;
        } else {
            VEC_PUSH(&writer->opening, nodes[to].item);
            to = nodes[to].parent;
        }
    }
    while (writer->opening.len)
        put_event(writer, "O", writer->opening.items[--writer->opening.len], at_ns);
}

// Each sample lasts for its weight. One that would overlap the one before, or leave a gap shorter
// than itself, follows it directly: the clock's jitter would otherwise cut every frame to pieces.
static void put_events(struct speedscope_writer *writer, const id_list *rows)
{
    uint32_t open = EMPTY_STACK;
    int64_t now_ns = 0;
    json_begin_array(&writer->json, "events");
    VEC_EACH (row, rows) {
        int64_t time_ns = export_time(writer->profile, *row);
        int64_t length_ns = metric_value(writer->metric, *row).integer;
        if (time_ns > now_ns && (open == EMPTY_STACK || time_ns - now_ns >= length_ns)) {
            put_change(writer, open, EMPTY_STACK, now_ns);
            open = EMPTY_STACK;
            now_ns = time_ns;
        }
        put_change(writer, open, stack_of(writer, *row), now_ns);
        open = stack_of(writer, *row);
        now_ns += length_ns;
    }
    put_change(writer, open, EMPTY_STACK, now_ns);
    json_end_array(&writer->json);
    json_put_integer(&writer->json, "endValue", now_ns);
}

static bool can_keep_times(const struct speedscope_writer *writer)
{
    const struct sample_table *samples = &writer->profile->samples;
    const struct metric *metric = writer->metric;
    return samples->event_count && !metric->is_float && writer->is_time &&
           (double)samples->last_ns - (double)samples->start_ns < LONGEST_EXPORT_NS;
}

static void put_profile(struct speedscope_writer *writer, const struct export_thread *thread)
{
    struct json_writer *json = &writer->json;
    struct str unit = profile_string(writer->profile, writer->metric->unit);
    bool is_known_unit = writer->is_time || str_is(unit, UNIT_BYTES);
    json_begin_object(json, NULL);
    json_put_text(json, "type", can_keep_times(writer) ? "evented" : "sampled");
    put_name(writer, thread);
    json_put_str(json, "unit", is_known_unit ? unit : STR("none"));
    json_put_integer(json, "startValue", 0);
    (can_keep_times(writer) ? put_events : put_samples)(writer, &thread->rows);
    json_end_object(json);
}

static void warn_of_omissions(const struct speedscope_writer *writer, struct warnings *warnings)
{
    const struct profile *profile = writer->profile;
    struct omissions omissions = omissions_of(profile);
    if (profile->samples.event_count && !can_keep_times(writer))
        omissions_add(&omissions, "times (but not their order)");
    omissions_add_unit(&omissions, writer->metric);
    omissions_add_metrics(&omissions, profile->samples.default_metric, NO_ID);
    omissions_add_labels(&omissions, STR(THREAD_LABELS));
    if (writer->has_merged_lines) {
        AUTO_FREE char *lines =
            memory_printf("lines (%s line keeps them)", setting_name(SETTING_BY));
        omissions_add(&omissions, lines);
    }
    omissions_add_code(&omissions, 0);
    omissions_add_metadata(&omissions, STR(META_COMMAND));
    omissions_end(&omissions, "speedscope", warnings);
}

static struct error *check_not_negative(const struct metric *metric)
{
    size_t count = 0;
    VEC_EACH (value, &metric->values)
        count += value_as_float(*value, metric->is_float) < 0;
    if (!count)
        return NULL;
    return error_new("speedscope holds no negative values, and the profile has %zu; write another "
                     "format, or split the profile with calc's pos() and neg()",
                     count);
}

static struct error *check_size(const struct speedscope_writer *writer, const struct limits *limits)
{
    CLEANUP(id_list_deinit) id_list rows = {0};
    VEC_EACH (thread, &writer->threads)
        VEC_EACH (row, &thread->rows)
            VEC_PUSH(&rows, *row);
    return export_check_size(writer->profile, &rows, (struct row_shape){0}, limits);
}

struct error *speedscope_write(const struct profile *profile, const struct write_options *options,
                               struct output *output, struct context *context)
{
    uint32_t metric = profile->samples.default_metric;
    CLEANUP(speedscope_writer_deinit)
    struct speedscope_writer writer = {.profile = profile,
                                       .metric = &profile->samples.metrics.items[metric],
                                       .output = output,
                                       .json = {&output->buffer}};
    TRY(export_check_has_values(profile, "speedscope"));
    TRY(check_not_negative(writer.metric));
    writer.is_time = export_is_time(profile, writer.metric);
    list_frames(&writer);
    export_threads(profile, metric, NO_ID, &writer.threads);
    TRY(check_size(&writer, context->limits));

    struct json_writer *json = &writer.json;
    json_begin_object(json, NULL);
    json_put_text(json, "$schema", SPEEDSCOPE_SCHEMA);
    json_put_text(json, "exporter", "scorch");
    CLEANUP(buffer_deinit) struct buffer name = {0};
    if (!export_print_command(profile, &name))
        buffer_add(&name, profile_string(profile, writer.metric->name));
    json_put_str(json, "name", buffer_str(&name));
    put_frames(&writer);
    json_begin_array(json, "profiles");
    VEC_EACH (thread, &writer.threads)
        put_profile(&writer, thread);
    json_end_array(json);
    json_end_object(json);
    warn_of_omissions(&writer, &context->warnings);
    return NULL;
}
