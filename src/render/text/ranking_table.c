#include "render/text/ranking_table.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "profile/profile.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "text/shorten.h"

static bool shows_counts(const struct vector *vector)
{
    return vector->has_counts && !vector_counts_samples(vector);
}

void ranking_print_sum(struct buffer *text, const struct vector *vector, union value value,
                       int64_t count)
{
    amount_print(text, value, vector->is_float, vector->unit);
    if (vector_counts_samples(vector))
        buffer_printf(text, " sample%s", value_as_float(value, vector->is_float) == 1 ? "" : "s");
    else
        buffer_printf(text, "%s %s", strcmp(vector->unit, UNIT_COUNT) ? " of" : "", vector->metric);
    if (shows_counts(vector)) {
        buffer_add_text(text, " in ");
        amount_print_integer(text, count, UNIT_COUNT);
        buffer_printf(text, " sample%s", number_plural((uint64_t)count));
    }
}

static size_t rows_shown(const struct ranking_source *source, const struct ranking *ranking)
{
    return source->limit ? MIN(source->limit, ranking->rows.len) : ranking->rows.len;
}

static void add_value_cells(struct table *table, const struct vector *vector, union value value,
                            double total)
{
    bool is_zero = value_is_zero(value, vector->is_float);
    struct buffer *cell = table_cell(table, is_zero ? STYLE_DIM : STYLE_PLAIN);
    amount_print(cell, value, vector->is_float, is_zero ? UNIT_COUNT : vector->unit);
    cell = table_cell(table, STYLE_DIM);
    if (total != 0)
        buffer_printf(cell, "%.1f%%", 100 * value_as_float(value, vector->is_float) / total);
}

void ranking_write_table(const struct ranking_source *source, const struct ranking *ranking,
                         const char *heading, bool has_colour, struct output *output)
{
    const struct vector *vector = source->vector;
    bool has_counts = shows_counts(vector);
    double total = value_as_float(vector_total(vector).value, vector->is_float);
    CLEANUP(table_deinit)
    struct table table = table_of(has_counts ? "rrrrrl" : "rrrrl", has_colour);
    const char *headings[] = {"samples", "self", "%", "total", "%", heading};
    table_add_headings(&table, headings + !has_counts);

    size_t shown = rows_shown(source, ranking);
    AUTO_FREE struct str *names = NEW(struct str, shown);
    AUTO_FREE struct buffer *labels = NEW(struct buffer, shown);
    for (size_t i = 0; i < shown; i++)
        names[i] = stack_dict_name(source->dict, ranking->rows.items[i].name);
    shorten_apart(labels, names, shown, WIDEST_NAME, "…");
    for (size_t i = 0; i < shown; i++) {
        const struct ranking_row *row = &ranking->rows.items[i];
        if (has_counts)
            amount_print_integer(table_cell(&table, STYLE_DIM), row->self_count, UNIT_COUNT);
        add_value_cells(&table, vector, row->self, total);
        add_value_cells(&table, vector, row->total, total);
        struct buffer *cell = table_cell(&table, row->is_label ? STYLE_DIM : STYLE_PLAIN);
        buffer_add(cell, buffer_str(&labels[i]));
        buffer_deinit(&labels[i]);
        buffer_add_text(cell, row->is_label ? " (root)" : "");
    }
    table_write(&table, output);
    if (shown < ranking->rows.len)
        buffer_printf(&output->buffer, "... and %zu more; %s 0 lists all\n",
                      ranking->rows.len - shown, setting_name(SETTING_LIMIT));
}

void ranking_put_json(const struct ranking_source *source, const struct ranking *ranking,
                      const char *key, struct json_writer *json)
{
    // Scripts look rows up by name, so a root gives way to a function that is called the same.
    AUTO_FREE bool *is_function = NEW(bool, stack_dict_name_count(source->dict));
    VEC_EACH (row, &ranking->rows)
        is_function[row->name] |= !row->is_label;

    CLEANUP(buffer_deinit) struct buffer name = {0};
    json_begin_array(json, key);
    for (size_t i = 0; i < rows_shown(source, ranking); i++) {
        const struct ranking_row *row = &ranking->rows.items[i];
        name.len = 0;
        buffer_add(&name, stack_dict_name(source->dict, row->name));
        buffer_add_text(&name, row->is_label && is_function[row->name] ? " (root)" : "");
        json_begin_object(json, NULL);
        json_put_str(json, "name", buffer_str(&name));
        json_put_value(json, "self", row->self, source->vector->is_float);
        json_put_value(json, "total", row->total, source->vector->is_float);
        if (row->is_label)
            json_put_bool(json, "root", true);
        json_end_object(json);
    }
    json_end_array(json);
}
