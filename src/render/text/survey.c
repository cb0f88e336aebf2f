#include "render/text/survey.h"

#include "base/number.h"
#include "render/text/amount.h"
#include "render/text/health_report.h"
#include "render/text/table.h"
#include "json/writer.h"

static struct str text_of(const struct survey *survey, uint32_t id)
{
    return intern_get(&survey->inventory.strings, id);
}

static void put_system_json(const struct survey *survey, struct json_writer *json)
{
    json_begin_object(json, "system");
    json_begin_array(json, "collectors");
    VEC_EACH (name, &survey->collectors.list)
        json_put_str(json, NULL, *name);
    json_end_array(json);
    json_put_integer(json, "series", (int64_t)survey->series_count);
    json_put_integer(json, "ticks", (int64_t)survey->tick_count);
    json_put_integer(json, "settings", (int64_t)survey->setting_count);
    json_end_object(json);
}

void survey_write_json(const struct survey *survey, struct output *output)
{
    const struct inventory *inventory = &survey->inventory;
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "format", inventory->format);
    json_put_bool(&json, "complete", !inventory->is_incomplete);
    json_put_text(&json, "default_metric",
                  survey->sum.vector.metric ? survey->sum.vector.metric : "");
    json_begin_array(&json, "metrics");
    VEC_EACH (metric, &inventory->metrics) {
        json_begin_object(&json, NULL);
        json_put_str(&json, "name", text_of(survey, metric->name));
        json_put_str(&json, "unit", text_of(survey, metric->unit));
        json_put_value(&json, "total", metric->total, metric->is_float);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_integer(&json, "stacks", (int64_t)survey->sum.vector.entries.len);
    json_put_integer(&json, "events", (int64_t)inventory->event_count);
    json_put_integer(&json, "duration_ns", inventory->duration_ns);
    json_begin_array(&json, "labels");
    VEC_EACH (key, &inventory->label_keys.list)
        json_put_str(&json, NULL, *key);
    json_end_array(&json);
    json_put_integer(&json, "inputs", (int64_t)inventory->run_count);
    health_put_json(&survey->health, "health", &json);
    if (survey->collectors.list.len)
        put_system_json(survey, &json);
    json_begin_object(&json, "facts");
    VEC_EACH (entry, &inventory->metadata) {
        if (entry->is_number)
            json_put_integer(&json, text_of(survey, entry->key).ptr, entry->number);
        else
            json_put_str(&json, text_of(survey, entry->key).ptr, text_of(survey, entry->text));
    }
    json_end_object(&json);
    json_end_object(&json);
}

// Returns the buffer for the row's value.
static struct buffer *add_row(struct table *table, const char *heading)
{
    buffer_add_text(table_cell(table, STYLE_BOLD), heading);
    return table_cell(table, STYLE_PLAIN);
}

static void add_metric_rows(const struct survey *survey, struct table *table)
{
    VEC_EACH (metric, &survey->inventory.metrics) {
        struct str name = text_of(survey, metric->name);
        struct buffer *cell =
            add_row(table, metric == survey->inventory.metrics.items ? "metrics" : "");
        buffer_printf(cell, "%s: ", name.ptr);
        amount_print(cell, metric->total, metric->is_float, text_of(survey, metric->unit).ptr);
        if (survey->inventory.metrics.len > 1 && str_is(name, survey->sum.vector.metric))
            buffer_add_text(cell, " (default)");
    }
}

static void add_system_rows(const struct survey *survey, struct table *table)
{
    struct buffer *cell = add_row(table, "system");
    amount_print_integer(cell, (int64_t)survey->series_count, "series");
    buffer_add_text(cell, " at ");
    amount_print_integer(cell, (int64_t)survey->tick_count, UNIT_COUNT);
    buffer_printf(cell, " tick%s, and ", number_plural(survey->tick_count));
    amount_print_integer(cell, (int64_t)survey->setting_count, UNIT_COUNT);
    buffer_printf(cell, " setting%s; 'scorch system' shows them",
                  number_plural(survey->setting_count));
}

void survey_write_text(const struct survey *survey, bool has_colour, struct output *output)
{
    const struct inventory *inventory = &survey->inventory;
    CLEANUP(table_deinit) struct table table = table_of("ll", has_colour);
    if (inventory->run_count > 1)
        buffer_printf(add_row(&table, "inputs"), "%zu, summed", inventory->run_count);
    buffer_printf(add_row(&table, "format"), "%s%s", inventory->format,
                  inventory->is_incomplete ? " (incomplete)" : "");
    add_metric_rows(survey, &table);
    amount_print_integer(add_row(&table, "stacks"), (int64_t)survey->sum.vector.entries.len,
                         UNIT_COUNT);

    struct buffer *cell = add_row(&table, "events");
    amount_print_integer(cell, (int64_t)inventory->event_count, UNIT_COUNT);
    buffer_add_text(cell, " with a time");
    if (inventory->duration_ns)
        amount_print_integer(add_row(&table, "duration"), inventory->duration_ns, UNIT_NANOSECONDS);

    cell = add_row(&table, "labels");
    buffer_add_text(cell, inventory->label_keys.list.len ? "" : "none");
    VEC_EACH (key, &inventory->label_keys.list)
        buffer_printf(cell, "%s%s", key == inventory->label_keys.list.items ? "" : ", ", key->ptr);

    if (survey->collectors.list.len)
        add_system_rows(survey, &table);
    VEC_EACH (entry, &inventory->metadata) {
        if (str_is(text_of(survey, entry->key), META_DURATION))
            continue;
        cell = add_row(&table, text_of(survey, entry->key).ptr);
        if (entry->is_number)
            amount_print_integer(cell, entry->number, text_of(survey, entry->unit).ptr);
        struct str lines = text_of(survey, entry->text);
        buffer_add(cell, str_take_until(&lines, '\n'));
        while (lines.len)
            buffer_add(add_row(&table, ""), str_take_until(&lines, '\n'));
    }
    if (survey->health.faults.len || survey->is_sampled)
        health_add_rows(&survey->health, &table);
    table_write(&table, output);
}
