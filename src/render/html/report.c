#include "render/html/report.h"

#include <assert.h>

#include "base/context.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "compare/verdict.h"
#include "experiment/sweep_point.h"
#include "profile/profile.h"
#include "render/html/code.h"
#include "render/html/comparison.h"
#include "render/html/data.h"
#include "render/html/events.h"
#include "render/html/ranking.h"
#include "render/html/sources.h"
#include "render/html/system.h"
#include "render/text/amount.h"
#include "render/text/health_report.h"
#include "text/secrets.h"

// Label sets.

// Each key takes a column, however few sets have it.
enum { MAX_KEYS = 64 };

// The values of a key that repeats are joined.
static void print_value(const struct profile *profile, uint32_t set, uint32_t key,
                        struct buffer *text)
{
    struct label_set labels = profile_labels(profile, set);
    text->len = 0;
    for (size_t i = 0; i < labels.len; i++) {
        if (labels.items[i].key != key)
            continue;
        buffer_add_text(text, text->len ? ", " : "");
        if (str_is(profile_string(profile, key), LABEL_CMDLINE) && labels.items[i].text)
            secrets_mask_text(text, profile_string(profile, labels.items[i].text),
                              MASK_FOR_PUBLICATION);
        else
            label_print(profile, &labels.items[i], text);
    }
}

static void put_label(const struct profile *profile, uint32_t key, struct report_data *data)
{
    CLEANUP(intern_deinit) struct intern_table values = {0};
    CLEANUP(id_list_deinit) id_list column = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (uint32_t set = 0; set < intern_count(&profile->labels.sets); set++) {
        print_value(profile, set, key, &text);
        VEC_PUSH(&column, intern_add(&values, buffer_str(&text)));
    }
    struct json_writer *json = &data->json;
    json_begin_object(json, NULL);
    json_put_str(json, "key", profile_string(profile, key));
    json_begin_array(json, "values");
    for (uint32_t id = 0; id < intern_count(&values); id++)
        json_put_str(json, NULL, intern_get(&values, id));
    json_end_array(json);
    report_data_put_near_ids(data, "value", &column);
    json_end_object(json);
}

// Puts "labelSets", which keep the ids that they have in the profile.
static void report_label_sets_put(const struct profile *profile, struct report_data *data,
                                  struct warnings *warnings)
{
    struct json_writer *json = &data->json;
    size_t key_count = profile->labels.keys.len;
    if (key_count > MAX_KEYS)
        warnings_add(warnings, WARNING_NOTE, "the report has only the first %d of %zu label keys",
                     MAX_KEYS, key_count);
    json_begin_object(json, "labelSets");
    json_put_integer(json, "count", (int64_t)intern_count(&profile->labels.sets));
    json_begin_array(json, "labels");
    for (size_t i = 0; i < MIN(key_count, (size_t)MAX_KEYS); i++)
        put_label(profile, profile->labels.keys.items[i].key, data);
    json_end_array(json);
    json_end_object(json);
}

// The top level of the data, and the page around it.

// Where web/page.html has room for the data.
#define DATA_MARK "{{data}}"

static struct str folder_of(struct str path)
{
    return str_drop_last(path, MIN(str_base_name(path).len + 1, path.len));
}

// Empty unless there are several, all in one.
static struct str shared_folder(const str_list *paths)
{
    VEC_EACH (path, paths)
        if (paths->len == 1 || !str_equal(folder_of(*path), folder_of(paths->items[0])))
            return STR("");
    return str_base_name(folder_of(paths->items[0]));
}

static struct str command_of(const struct report_input *side)
{
    const struct profile *profile = &side->merger.profile;
    return profile_text_metadata(profile, META_COMMAND);
}

static void print_command(const struct report *report, const struct report_input *side,
                          struct buffer *text)
{
    const struct report_input *other = &report->sides[side == report->sides];
    if (report->side_count == SIDE_COUNT)
        secrets_mask_compared(text, command_of(side), command_of(other));
    else
        secrets_mask_text(text, command_of(side), MASK_FOR_PUBLICATION);
}

static void print_subject(const struct report *report, const struct report_input *side,
                          struct buffer *text)
{
    if (command_of(side).len) {
        print_command(report, side, text);
        return;
    }
    struct str folder = shared_folder(&side->inputs);
    if (folder.len && !str_is(folder, ".")) {
        buffer_printf(text, "%.*s/", STR_ARGS(folder));
        return;
    }
    buffer_add(text, str_base_name(side->inputs.items[0]));
    if (side->inputs.len > 1)
        buffer_printf(text, " and %zu more", side->inputs.len - 1);
}

static void put_title(const struct report *report, struct json_writer *json)
{
    const char *const *commands = report->verdict ? report->verdict->commands : NULL;
    CLEANUP(buffer_deinit) struct buffer title = {0};
    for (size_t side = 0; side < report->side_count; side++) {
        buffer_add_text(&title, side ? " vs " : "");
        if (commands)
            buffer_add_text(&title, commands[side]);
        else
            print_subject(report, &report->sides[side], &title);
    }
    json_put_str(json, "title", buffer_str(&title));
}

static void put_choices(const struct view *view, struct json_writer *json)
{
    json_begin_object(json, "view");
    json_put_text(json, "by", merge_by_words[view->by == BY_ADDRESS ? BY_LINE : view->by]);
    json_put_text(json, "names", name_style_words[view->names]);
    json_put_text(json, "sort", sort_order_words[view->sort]);
    json_end_object(json);
}

static void put_time_filter(struct time_range range, struct json_writer *json)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s ", setting_name(SETTING_TIME));
    if (range.from_ns != INT64_MIN)
        buffer_printf(&text, "%.12gs", (double)range.from_ns / 1e9);
    buffer_add_char(&text, ':');
    if (range.to_ns != INT64_MAX)
        buffer_printf(&text, "%.12gs", (double)range.to_ns / 1e9);
    json_put_str(json, NULL, buffer_str(&text));
}

static void put_filters(const struct view *view, struct json_writer *json)
{
    const struct {
        enum setting setting;
        const pattern_list *patterns;
    } kinds[] = {{SETTING_FOCUS, &view->focus},
                 {SETTING_IGNORE, &view->ignore},
                 {SETTING_SHOW_FROM, &view->show_from},
                 {SETTING_HIDE, &view->hide}};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    json_begin_array(json, "filters");
    if (view->time.is_set)
        put_time_filter(view->time, json);
    VEC_EACH (filter, &view->labels) {
        text.len = 0;
        buffer_printf(&text, "%s %.*s=%s", setting_name(SETTING_LABEL), STR_ARGS(filter->key),
                      pattern_source(filter->pattern));
        json_put_str(json, NULL, buffer_str(&text));
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        VEC_EACH (pattern, kinds[i].patterns) {
            text.len = 0;
            buffer_printf(&text, "%s %s", setting_name(kinds[i].setting), pattern_source(*pattern));
            json_put_str(json, NULL, buffer_str(&text));
        }
    }
    if (view->fold_recursion)
        json_put_text(json, NULL, setting_name(SETTING_FOLD_RECURSION));
    json_end_array(json);
}

static void put_metadata(const struct report *report, const struct report_input *side,
                         struct json_writer *json)
{
    const struct profile *profile = &side->merger.profile;
    CLEANUP(buffer_deinit) struct buffer command = {0};
    print_command(report, side, &command);
    json_begin_array(json, "facts");
    VEC_EACH (entry, &profile->metadata) {
        struct str key = profile_string(profile, entry->key);
        // Aliases and a sweep's values are words of the commands, and a single run's measures don't
        // stand for its side.
        if (str_is(key, META_ALIASES) || str_starts_with(key, META_SWEEP) ||
            str_starts_with(key, META_MEASURE) || str_is(key, META_OUTPUT_DIGEST))
            continue;
        json_begin_object(json, NULL);
        json_put_str(json, "key", key);
        if (entry->is_number) {
            json_put_integer(json, "number", entry->number);
            json_put_str(json, "unit", profile_string(profile, entry->unit));
        } else if (str_is(key, META_COMMAND)) {
            json_put_str(json, "text", buffer_str(&command));
        } else {
            json_put_str(json, "text", profile_string(profile, entry->text));
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_origins(const struct report *report, struct report_input *side,
                        struct json_writer *json)
{
    const struct profile *profile = &side->merger.profile;
    json_begin_array(json, "inputs");
    VEC_EACH (name, &side->inputs)
        json_put_str(json, NULL, *name);
    json_end_array(json);
    json_put_text(json, "format", profile->format);
    json_put_bool(json, "isComplete", profile->is_complete);
    put_metadata(report, side, json);
    health_sort(&side->health);
    health_put_json(&side->health, "health", json);
}

static void note_buckets(const struct report_events *events, struct warnings *warnings)
{
    if (!events->bucket_ns)
        return;
    CLEANUP(buffer_deinit) struct buffer length = {0};
    amount_print_integer(&length, events->bucket_ns, UNIT_NANOSECONDS);
    warnings_add(warnings, WARNING_NOTE,
                 "summed events into buckets of %s to keep the report small; %s keeps "
                 "more",
                 buffer_c_str(&length), setting_name(SETTING_MAX_EVENTS));
}

// Many variants together get as many events as two would.
static unsigned max_events_of(const struct report_writer *writer)
{
    size_t share =
        (size_t)writer->options->max_events * SIDE_COUNT / MAX(writer->variant_count, SIDE_COUNT);
    return (unsigned)MAX(share, 1);
}

static void put_profile(struct report_writer *writer, const struct report *report,
                        struct report_input *side, struct warnings *warnings)
{
    struct report_data *data = &writer->data;
    struct json_writer *json = &data->json;
    CLEANUP(report_code_deinit) struct report_code code = {0};
    CLEANUP(report_events_deinit) struct report_events events = {0};
    report_code_init(&code, &side->merger.profile, side->view);
    report_events_make(&events, &code, max_events_of(writer));
    note_buckets(&events, warnings);

    json_begin_object(json, NULL);
    put_origins(report, side, json);
    report_events_put(&events, side->end_ns, data);
    report_label_sets_put(code.profile, data, warnings);
    json_begin_array(json, "sources");
    if (!writer->options->omits_source)
        report_sources_put(&code, &events.traces, writer->symbols, json, &writer->files);
    json_end_array(json);
    report_code_put(&code, data);
    json_end_object(json);
}

// The first part is the top level itself, and the later ones go into its "variants". Those have the
// first one's base, and so bring only their own profile.
struct error *report_writer_add(struct report_writer *writer, const struct report *report,
                                struct warnings *warnings)
{
    struct report_data *data = &writer->data;
    struct json_writer *json = &data->json;
    bool is_first = !writer->part_count++;
    if (is_first)
        report_data_init(data);
    json_begin_object(json, NULL);
    if (is_first) {
        json_put_text(json, "version", writer->version);
        put_choices(report->sides->view, json);
        put_filters(report->sides->view, json);
    }
    put_title(report, json);
    json_begin_array(json, "profiles");
    for (size_t side = is_first ? 0 : SIDE_NEW; side < report->side_count; side++)
        put_profile(writer, report, &report->sides[side], warnings);
    json_end_array(json);
    struct report_files *files = writer->options->omits_source ? NULL : &writer->files;
    if (report->verdict)
        TRY(report_comparison_put(report->verdict, report->sides, files, data));
    else
        json_put_null(json, "comparison");
    report_system_put(report->sides, report->side_count, data);
    if (is_first)
        json_begin_array(json, "variants");
    else
        json_end_object(json);
    return NULL;
}

void report_writer_finish(struct report_writer *writer, const struct variant_ranking *ranking,
                          struct output *output, struct warnings *warnings)
{
    struct json_writer *json = &writer->data.json;
    json_end_array(json);
    if (ranking && ranking->count > SIDE_COUNT)
        report_ranking_put(ranking, json);
    else
        json_put_null(json, "ranking");
    json_end_object(json);
    report_files_note(&writer->files, warnings);

    const char *mark = strstr(writer->page, DATA_MARK);
    assert(mark);
    output_write(output, str_between(writer->page, mark));
    report_data_write(&writer->data, output);
    output_write(output, str_of(mark + strlen(DATA_MARK)));
}

void report_writer_deinit(struct report_writer *writer)
{
    report_data_deinit(&writer->data);
    report_files_deinit(&writer->files);
}
