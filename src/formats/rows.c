// Writes one row for each sample, as CSV or JSON Lines, for SQL engines, notebooks and
// spreadsheets.
//
// A few fixed columns come first, then one for each metric and one for each label. SQL ignores the
// case of a column's name, so names that differ only in case are made unique.

#include <ctype.h>

#include "formats/common/export.h"
#include "formats/format.h"
#include "text/csv.h"
#include "text/utf8.h"
#include "json/writer.h"

// These come first in `names`, to keep theirs whatever the labels and metrics are called.
enum column { COLUMN_TIME, COLUMN_FUNCTION, COLUMN_FILE, COLUMN_LINE, COLUMN_MODULE, COLUMN_STACK };

static const char *const fixed_names[] = {"time_ns", "function", "file", "line", "module", "stack"};

struct row_writer {
    const struct profile *profile;
    struct buffer *out;
    bool is_json;
    struct json_writer json;
    bool has_cell;             // in the current line of CSV
    struct intern_table taken; // the columns' names in lower case, as SQL compares them
    id_list uses;              // by those
    struct arena arena;
    VEC(const char *) names; // the fixed ones, the metrics', then the labels'

    // Scratch.
    struct buffer text, valid;
    id_list locations;
};

static void row_writer_deinit(struct row_writer *writer)
{
    intern_deinit(&writer->taken);
    VEC_FREE(&writer->uses);
    arena_deinit(&writer->arena);
    VEC_FREE(&writer->names);
    buffer_deinit(&writer->text);
    buffer_deinit(&writer->valid);
    VEC_FREE(&writer->locations);
}

// Readers of CSV refuse a whole file for a NUL or for invalid UTF-8.
static struct str make_valid(struct buffer *valid, struct str text)
{
    size_t plain = 0;
    while (plain < text.len && (signed char)text.ptr[plain] > 0)
        plain++;
    if (plain == text.len)
        return text;
    for (valid->len = 0; text.len;) {
        uint32_t character = utf8_take(&text);
        utf8_add(valid, character ? character : UTF8_REPLACEMENT);
    }
    return buffer_str(valid);
}

// Returns 0 if the name was free, and otherwise a number for it that is new each time.
static uint32_t take_name(struct row_writer *writer, struct str name)
{
    CLEANUP(buffer_deinit) struct buffer lower = {0};
    for (size_t i = 0; i < name.len; i++)
        buffer_add_char(&lower, (char)tolower((unsigned char)name.ptr[i]));
    uint32_t id = intern_add(&writer->taken, buffer_str(&lower));
    VEC_RESIZE(&writer->uses, intern_count(&writer->taken), 0);
    uint32_t number = ++writer->uses.items[id];
    return !id ? number + 1 : number > 1 ? number : 0; // no column is without a name
}

static void add_column(struct row_writer *writer, struct str name, const char *suffix)
{
    struct buffer *text = &writer->text;
    text->len = 0;
    buffer_add(text, make_valid(&writer->valid, name));
    if (!str_ends_with(name, suffix) && (!*suffix || !str_is(name, suffix + 1)))
        buffer_add_text(text, suffix);
    size_t stem = text->len;
    for (uint32_t number; (number = take_name(writer, buffer_str(text))); text->len = stem) {
        buffer_printf(text, "_%u", number);
        if (!take_name(writer, buffer_str(text)))
            break;
    }
    VEC_PUSH(&writer->names, arena_copy(&writer->arena, buffer_str(text)).ptr);
}

static void name_columns(struct row_writer *writer)
{
    const struct profile *profile = writer->profile;
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        add_column(writer, str_of(fixed_names[i]), "");
    VEC_EACH (metric, &profile->samples.metrics) {
        struct str name = profile_string(profile, metric->name),
                   unit = profile_string(profile, metric->unit);
        bool is_time = str_is(unit, UNIT_NANOSECONDS);
        if (is_time && str_is(name, "time")) // "time_ns" says when, not for how long
            name = STR("duration");
        add_column(writer, name, is_time ? "_ns" : str_is(unit, UNIT_BYTES) ? "_bytes" : "");
    }
    VEC_EACH (label, &profile->labels.keys)
        add_column(writer, profile_string(profile, label->key), "");
}

static size_t metric_column(size_t metric)
{
    return COUNT_OF(fixed_names) + metric;
}

static size_t label_column(const struct profile *profile, size_t key)
{
    return metric_column(profile->samples.metrics.len) + key;
}

static struct buffer *begin_csv_cell(struct row_writer *writer)
{
    if (writer->has_cell)
        buffer_add_char(writer->out, ',');
    writer->has_cell = true;
    return writer->out;
}

static void end_csv_line(struct row_writer *writer)
{
    buffer_add_char(writer->out, '\n');
    writer->has_cell = false;
}

static void put_nothing(struct row_writer *writer, size_t column)
{
    if (writer->is_json)
        json_put_null(&writer->json, writer->names.items[column]);
    else
        begin_csv_cell(writer);
}

static void put_text(struct row_writer *writer, size_t column, struct str text)
{
    if (!text.len)
        put_nothing(writer, column);
    else if (writer->is_json)
        json_put_str(&writer->json, writer->names.items[column], text);
    else
        csv_add_text(begin_csv_cell(writer), make_valid(&writer->valid, text));
}

static void put_value(struct row_writer *writer, size_t column, union value value, bool is_float)
{
    if (writer->is_json)
        json_put_value(&writer->json, writer->names.items[column], value, is_float);
    else
        value_print(begin_csv_cell(writer), value, is_float);
}

static void put_number(struct row_writer *writer, size_t column, int64_t number, bool is_known)
{
    if (is_known)
        put_value(writer, column, (union value){.integer = number}, false);
    else
        put_nothing(writer, column);
}

// The values of a key that repeats are joined by commas.
static void put_label(struct row_writer *writer, size_t key, struct label_set labels)
{
    const struct profile *profile = writer->profile;
    labels = labels_with_key(labels, profile->labels.keys.items[key].key);
    writer->text.len = 0;
    for (size_t i = 0; i < labels.len; i++) {
        buffer_add_text(&writer->text, i ? "," : "");
        label_print(profile, &labels.items[i], &writer->text);
    }
    if (labels.len == 1 && labels.items[0].is_number)
        put_number(writer, label_column(profile, key), labels.items[0].number, true);
    else
        put_text(writer, label_column(profile, key), buffer_str(&writer->text));
}

static void put_leaf(struct row_writer *writer, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    struct frame leaf = {0};
    uint32_t module = 0;
    if (stack != EMPTY_STACK) {
        uint32_t location = profile->stacks.nodes.items[stack].item;
        leaf = export_frame(profile, location);
        module = profile->code.locations.items[location].module;
    }
    put_text(writer, COLUMN_FUNCTION, profile_string(profile, leaf.function));
    put_text(writer, COLUMN_FILE, profile_string(profile, leaf.file));
    put_number(writer, COLUMN_LINE, leaf.line, leaf.line != 0);
    put_text(writer, COLUMN_MODULE, profile_module_path(profile, module));
}

static void put_stack(struct row_writer *writer, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    writer->locations.len = writer->text.len = 0;
    stacks_append_items(&profile->stacks, stack, &writer->locations);
    if (writer->is_json) {
        json_begin_array(&writer->json, fixed_names[COLUMN_STACK]);
        VEC_EACH (location, &writer->locations)
            json_put_str(&writer->json, NULL,
                         profile_string(profile, export_frame(profile, *location).function));
        json_end_array(&writer->json);
        return;
    }
    VEC_EACH (location, &writer->locations) {
        if (location != writer->locations.items)
            buffer_add_char(&writer->text, ';');
        size_t start = writer->text.len;
        buffer_add(&writer->text,
                   profile_string(profile, export_frame(profile, *location).function));
        buffer_replace(&writer->text, start, ';', ':');
    }
    put_text(writer, COLUMN_STACK, buffer_str(&writer->text));
}

static void put_row(struct row_writer *writer, uint32_t row)
{
    const struct profile *profile = writer->profile;
    const struct sample_table *samples = &profile->samples;
    if (writer->is_json)
        json_begin_object(&writer->json, NULL);
    int64_t time_ns = export_time(profile, row);
    put_number(writer, COLUMN_TIME, time_ns, time_ns != NO_TIME);
    for (size_t key = 0; key < profile->labels.keys.len; key++)
        put_label(writer, key, profile_labels(profile, samples->label_sets.items[row]));
    for (size_t id = 0; id < samples->metrics.len; id++) {
        const struct metric *metric = &samples->metrics.items[id];
        put_value(writer, metric_column(id), metric_value(metric, row), metric->is_float);
    }
    put_leaf(writer, samples->stacks.items[row]);
    put_stack(writer, samples->stacks.items[row]);
    if (writer->is_json)
        json_end_object(&writer->json);
    else
        end_csv_line(writer);
}

static void put_headings(struct row_writer *writer, size_t first, size_t end)
{
    for (size_t column = first; column < end; column++)
        put_text(writer, column, str_of(writer->names.items[column]));
}

static void put_header(struct row_writer *writer)
{
    put_headings(writer, COLUMN_TIME, COLUMN_FUNCTION);
    put_headings(writer, label_column(writer->profile, 0), writer->names.len);
    put_headings(writer, metric_column(0), label_column(writer->profile, 0));
    put_headings(writer, COLUMN_FUNCTION, COUNT_OF(fixed_names));
    end_csv_line(writer);
}

static bool has_caller_with_place(const struct profile *profile)
{
    const struct stack_node *nodes = profile->stacks.nodes.items;
    VEC_EACH (node, &profile->stacks.nodes) {
        if (node->parent == EMPTY_STACK)
            continue;
        uint32_t caller = nodes[node->parent].item;
        if (export_frame(profile, caller).file || profile->code.locations.items[caller].module)
            return true;
    }
    return false;
}

static struct row_shape shape_of_rows(const struct row_writer *writer)
{
    enum { CELL_SIZE = 16 };
    struct row_shape shape = {.has_names = true};
    VEC_EACH (name, &writer->names)
        shape.fixed_size += CELL_SIZE + (writer->is_json ? strlen(*name) : 0);
    return shape;
}

static struct error *write_rows(const struct profile *profile, bool is_json,
                                const struct limits *limits, struct output *output,
                                struct warnings *warnings)
{
    CLEANUP(row_writer_deinit)
    struct row_writer writer = {
        .profile = profile, .out = &output->buffer, .is_json = is_json, .json = {&output->buffer}};
    name_columns(&writer);
    CLEANUP(id_list_deinit) id_list rows = {0};
    profile_rows_by_time(profile, &rows);
    TRY(export_check_size(profile, &rows, shape_of_rows(&writer), limits));

    if (!is_json)
        put_header(&writer);
    VEC_EACH (row, &rows) {
        put_row(&writer, *row);
        output_drain(output);
    }

    struct omissions omissions = omissions_of(profile);
    if (has_caller_with_place(profile))
        omissions_add(&omissions, "all but the names of callers");
    omissions_add_code(&omissions, DETAIL_MODULES);
    omissions_add_metadata(&omissions, STR(""));
    omissions_end(&omissions, is_json ? "jsonl" : "csv", warnings);
    return NULL;
}

static struct error *csv_write(const struct profile *profile, const struct write_options *options,
                               struct output *output, struct context *context)
{
    return write_rows(profile, false, context->limits, output, &context->warnings);
}

static struct error *jsonl_write(const struct profile *profile, const struct write_options *options,
                                 struct output *output, struct context *context)
{
    return write_rows(profile, true, context->limits, output, &context->warnings);
}

const struct format format_csv = {
    .name = "csv",
    .summary = "a row for each sample, with commas between the columns",
    .write = csv_write,
    .names_frames = true,
    .extensions = ".csv",
};

const struct format format_jsonl = {
    .name = "jsonl",
    .summary = "a line of JSON for each sample",
    .write = jsonl_write,
    .names_frames = true,
    .extensions = ".jsonl",
};
