#include "formats/firefox/markers.h"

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

// Its one object is its payload. A processed profile has payloads alone, and no rows.
static void read_row(struct firefox_thread *thread, struct json_reader *json)
{
    if (json_peek(json) != JSON_ARRAY)
        return;
    JSON_EACH_ITEM (json)
        if (json_peek(json) == JSON_OBJECT)
            read_payload(thread, json);
}

void firefox_read_markers(struct firefox_thread *thread, struct json_reader *json)
{
    if (json_peek(json) != JSON_OBJECT)
        return;
    JSON_EACH_KEY (json, key)
        if (str_is(key, "data"))
            JSON_EACH_ITEM (json)
                read_row(thread, json);
}
