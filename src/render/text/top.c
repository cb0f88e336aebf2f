#include "render/text/top.h"

#include "render/text/table.h"

void top_write_json(const struct ranking_source *source, const top_table_list *tables,
                    struct output *output)
{
    const struct vector *vector = source->vector;
    struct vector_entry total = vector_total(vector);
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_put_text(&json, "metric", vector->metric);
    json_put_text(&json, "unit", vector->unit);
    json_put_value(&json, "total", total.value, vector->is_float);
    if (vector->has_counts)
        json_put_integer(&json, "samples", total.count);
    if (source->dict->has_estimated_stacks)
        json_put_bool(&json, "estimated_stacks", true);
    ranking_put_json(source, &tables->items[0].ranking, "rows", &json);
    VEC_EACH (table, tables) {
        if (!table->pattern)
            continue;
        json_begin_object(&json, table->key);
        json_put_value(&json, "self", table->matched.self, vector->is_float);
        json_put_value(&json, "total", table->matched.total, vector->is_float);
        ranking_put_json(source, &table->ranking, "rows", &json);
        json_end_object(&json);
    }
    json_end_object(&json);
}

void top_write_text(const struct ranking_source *source, const top_table_list *tables,
                    bool has_colour, struct output *output)
{
    struct vector_entry total = vector_total(source->vector);
    CLEANUP(buffer_deinit) struct buffer line = {0};
    ranking_print_sum(&line, source->vector, total.value, total.count);
    styled_print(&output->buffer, buffer_str(&line), STYLE_PLAIN, has_colour);
    buffer_add_char(&output->buffer, '\n');
    if (source->dict->has_estimated_stacks)
        buffer_add_text(&output->buffer, ESTIMATED_STACKS_NOTICE "\n");

    VEC_EACH (table, tables) {
        buffer_add_char(&output->buffer, '\n');
        if (table->pattern) {
            line.len = 0;
            buffer_printf(&line, "%s of '%s', which takes ", table->key,
                          pattern_source(table->pattern));
            ranking_print_sum(&line, source->vector, table->matched.total,
                              table->matched.total_count);
            buffer_add_text(&line, table->ranking.rows.len ? ":" : ": none");
            styled_print(&output->buffer, buffer_str(&line), STYLE_PLAIN, has_colour);
            buffer_add_char(&output->buffer, '\n');
        }
        if (table->ranking.rows.len)
            ranking_write_table(source, &table->ranking, table->heading, has_colour, output);
    }
}
