#include "render/text/top.h"

#include "base/setting.h"
#include "render/text/amount.h"
#include "render/text/table.h"
#include "text/shorten.h"

static size_t waits_shown(const struct contention *contention, size_t limit)
{
    return limit ? MIN(limit, contention->rows.len) : contention->rows.len;
}

static void put_contention(const struct contention *contention, size_t limit,
                           struct json_writer *json)
{
    json_begin_array(json, "locks");
    for (size_t i = 0; i < waits_shown(contention, limit); i++) {
        const struct contention_row *row = &contention->rows.items[i];
        json_begin_object(json, NULL);
        json_put_str(json, "lock", intern_get(&contention->names, row->lock));
        json_put_str(json, "holder", intern_get(&contention->names, row->holder));
        json_put_str(json, "waiter", intern_get(&contention->names, row->waiter));
        json_put_value(json, "time_ns", (union value){.floating = row->time_ns}, true);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_contention(const struct contention *contention, size_t limit, bool has_colour,
                             struct output *output)
{
    enum { WIDEST = 40 };
    buffer_add_text(&output->buffer, "\nwho made whom wait:\n");
    CLEANUP(table_deinit) struct table table = table_of("rrlll", has_colour);
    table_add_headings(&table, (const char *const[]){"waited", "%", "holder", "waiter", "lock"});
    size_t shown = waits_shown(contention, limit);
    for (size_t i = 0; i < shown; i++) {
        const struct contention_row *row = &contention->rows.items[i];
        amount_print_float(table_cell(&table, STYLE_PLAIN), row->time_ns, UNIT_NANOSECONDS);
        buffer_printf(table_cell(&table, STYLE_DIM), "%.1f%%",
                      100 * row->time_ns / contention->total_ns);
        uint32_t names[] = {row->holder, row->waiter, row->lock};
        for (size_t j = 0; j < COUNT_OF(names); j++)
            shorten_arguments(table_cell(&table, STYLE_PLAIN),
                              intern_get(&contention->names, names[j]), WIDEST, "…");
    }
    table_write(&table, output);
    if (shown < contention->rows.len)
        buffer_printf(&output->buffer, "... and %zu more; %s 0 lists all\n",
                      contention->rows.len - shown, setting_name(SETTING_LIMIT));
}

void top_write_json(const struct ranking_source *source, const top_table_list *tables,
                    const struct contention *contention, struct output *output)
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
    if (contention->rows.len)
        put_contention(contention, source->limit, &json);
    json_end_object(&json);
}

void top_write_text(const struct ranking_source *source, const top_table_list *tables,
                    const struct contention *contention, bool has_colour, struct output *output)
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
    if (contention->rows.len)
        write_contention(contention, source->limit, has_colour, output);
}
