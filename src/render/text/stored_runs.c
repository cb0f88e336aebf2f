#include "render/text/stored_runs.h"

#include "render/text/amount.h"
#include "render/text/table.h"
#include "json/writer.h"

enum { SHORT_HASH_SIZE = 12 };

// As a query that would find the run.
static void print_tags(struct tag_set tags, struct buffer *cell)
{
    for (size_t i = 0; i < tags.len; i++) {
        struct tag tag = tags.items[i];
        if (tag_abbreviates_commit(tag) && tag.value.len >= COMMIT_HASH_SIZE)
            tag.value.len = SHORT_HASH_SIZE;
        buffer_add_text(cell, i ? "," : "");
        tag_print(tag, cell);
    }
}

void stored_runs_write_text(const struct stored_runs *runs, bool has_colour, struct output *output)
{
    if (!runs->list.len)
        return;
    CLEANUP(table_deinit) struct table table = table_of("llrl", has_colour);
    table_add_headings(&table, (const char *[]){"id", "date", "total", "tags"});
    VEC_EACH (run, &runs->list) {
        buffer_printf(table_cell(&table, STYLE_DIM), RUN_ID_FORMAT, run->id);
        date_print(run->date_ns, table_cell(&table, STYLE_PLAIN));
        struct buffer *total = table_cell(&table, STYLE_PLAIN);
        if (run->metric.len)
            amount_print(total, (union value){.floating = run->total}, true, run->unit.ptr);
        print_tags(run->tags, table_cell(&table, STYLE_PLAIN));
    }
    table_write(&table, output);
}

static void put_id(struct json_writer *json, const char *key, uint64_t id)
{
    AUTO_FREE char *text = memory_printf(RUN_ID_FORMAT, id);
    json_put_text(json, key, text);
}

static void put_run(struct json_writer *json, const struct stored_run *run)
{
    json_begin_object(json, NULL);
    put_id(json, "id", run->id);
    CLEANUP(buffer_deinit) struct buffer date = {0};
    date_print(run->date_ns, &date);
    json_put_str(json, "date", buffer_str(&date));
    json_begin_object(json, "tags");
    for (size_t i = 0; i < run->tags.len; i++)
        json_put_str(json, run->tags.items[i].key.ptr, run->tags.items[i].value);
    json_end_object(json);
    if (run->metric.len) {
        json_put_str(json, "metric", run->metric);
        json_put_str(json, "unit", run->unit);
        json_put_float(json, "total", run->total);
    }
    json_begin_object(json, "measures");
    for (size_t i = 0; i < run->measure_count; i++)
        json_put_float(json, run->measures[i].kind.name.ptr, run->measures[i].mean);
    json_end_object(json);
    json_end_object(json);
}

void stored_runs_write_json(const struct stored_runs *runs, struct output *output)
{
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "runs");
    VEC_EACH (run, &runs->list) {
        put_run(&json, run);
        output_drain(output);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static void put_ids(struct json_writer *json, const char *key, const number_list *ids)
{
    json_begin_array(json, key);
    VEC_EACH (id, ids)
        put_id(json, NULL, *id);
    json_end_array(json);
}

void addition_write_json(const number_list *added, const number_list *known, struct output *output)
{
    struct json_writer json = {&output->buffer};
    json_begin_object(&json, NULL);
    put_ids(&json, "added", added);
    put_ids(&json, "already_stored", known);
    json_end_object(&json);
}
