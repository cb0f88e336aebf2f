// Reads a table of a Firefox profile into columns of numbers, whether it has rows or columns.

#include "base/memory.h"
#include "formats/common/lines.h"
#include "formats/firefox/firefox.h"

static const struct {
    const char *key;
    enum column_name name;
} column_keys[] = {
    {"address", COL_ADDRESS},
    {"category", COL_CATEGORY},
    {"column", COL_COLUMN},
    {"duration", COL_WEIGHT}, // before version 29
    {"fileName", COL_FILE},
    {"filename", COL_FILE},
    {"flags", COL_FLAGS},
    {"frame", COL_FRAME},
    {"func", COL_FUNC},
    {"implementation", COL_IMPLEMENTATION},
    {"inlineDepth", COL_INLINE_DEPTH},
    {"isJS", COL_IS_JS},
    {"lib", COL_LIB},
    {"line", COL_LINE},
    {"lineNumber", COL_LINE},
    {"location", COL_LOCATION},
    {"name", COL_NAME},
    {"originalLocation", COL_ORIGINAL_LOCATION},
    {"prefix", COL_PREFIX},
    {"prefixOffset", COL_PREFIX_OFFSET},
    {"resource", COL_RESOURCE},
    {"source", COL_SOURCE},
    {"stack", COL_STACK},
    {"subcategory", COL_SUBCATEGORY},
    {"threadCPUDelta", COL_CPU_DELTA},
    {"time", COL_TIME},
    {"timeDeltas", COL_TIME_DELTA},
    {"type", COL_TYPE},
    {"weight", COL_WEIGHT},
};

// Gecko's rows, which leave out the nulls at their end.
struct rows {
    uint32_t places[COL_COUNT]; // in a row; NO_ID if the schema lacks the column
    VEC(double) cells;
    VEC(size_t) ends;
};

static void rows_deinit(struct rows *rows)
{
    VEC_FREE(&rows->cells);
    VEC_FREE(&rows->ends);
}

void data_table_deinit(struct data_table *table)
{
    VEC_EACH (column, &table->columns)
        VEC_FREE(&column->cells);
    VEC_FREE(&table->columns);
}

static enum column_name name_of_key(struct str key)
{
    for (size_t i = 0; i < COUNT_OF(column_keys); i++)
        if (str_is(key, column_keys[i].key))
            return column_keys[i].name;
    return COL_COUNT;
}

const struct column *data_table_column(const struct data_table *table, enum column_name name)
{
    static const struct column none = {COL_COUNT};
    VEC_EACH (column, &table->columns)
        if (column->name == name)
            return column;
    return &none;
}

static struct column *find_or_add_column(struct data_table *table, enum column_name name)
{
    VEC_EACH (column, &table->columns)
        if (column->name == name)
            return column;
    VEC_PUSH(&table->columns, {name});
    return &VEC_LAST(&table->columns);
}

void data_table_append(struct data_table *table, enum column_name name, double cell)
{
    VEC_PUSH(&find_or_add_column(table, name)->cells, cell);
}

double json_read_cell(struct json_reader *json)
{
    enum json_type type = json_peek(json);
    double number;
    if (type == JSON_BOOL)
        return json_read_bool(json);
    if (json_try_float(json, &number))
        return number;
    return type == JSON_NULL ? NAN : -NAN;
}

static void read_column(struct data_table *table, struct json_reader *json, enum column_name name)
{
    if (name == COL_COUNT || json_take_null(json))
        return;
    struct column *column = find_or_add_column(table, name);
    column->cells.len = 0;
    JSON_EACH_ITEM (json)
        VEC_PUSH(&column->cells, json_read_cell(json));
}

static void read_schema(struct rows *rows, struct json_reader *json)
{
    JSON_EACH_KEY (json, key) {
        enum column_name name = name_of_key(key);
        if (name != COL_COUNT)
            rows->places[name] = cell_as_place(json_read_cell(json));
    }
}

static void read_rows(struct rows *rows, struct json_reader *json)
{
    JSON_EACH_ITEM (json) {
        JSON_EACH_ITEM (json)
            VEC_PUSH(&rows->cells, json_read_cell(json));
        VEC_PUSH(&rows->ends, rows->cells.len);
    }
}

static void add_rows(struct data_table *table, const struct rows *rows)
{
    for (enum column_name name = 0; name < COL_COUNT && rows->ends.len; name++) {
        if (rows->places[name] == NO_ID)
            continue;
        struct column *column = find_or_add_column(table, name);
        size_t start = 0;
        VEC_EACH (end, &rows->ends) {
            size_t at = start + rows->places[name];
            VEC_PUSH(&column->cells, at < *end ? rows->cells.items[at] : NAN);
            start = *end;
        }
    }
}

static enum weight_type read_weight_type(struct json_reader *json)
{
    static const char *const words[] = {"samples", "tracing-ms", "bytes"};
    struct str word = json_take_null(json) ? STR("samples") : json_read_string(json);
    for (enum weight_type type = 0; type < COUNT_OF(words); type++)
        if (str_is(word, words[type]))
            return type;
    AUTO_FREE char *quoted = text_excerpt(word);
    json_fail(json, "the weight type %s is not one that scorch knows", quoted);
    return WEIGHT_SAMPLES;
}

void data_table_read(struct data_table *table, struct json_reader *json)
{
    if (json_take_null(json))
        return;
    CLEANUP(rows_deinit) struct rows rows = {0};
    memset(rows.places, 0xff, sizeof rows.places);
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "schema"))
            read_schema(&rows, json);
        else if (str_is(key, "data"))
            read_rows(&rows, json);
        else if (str_is(key, "weightType"))
            table->weight_type = read_weight_type(json);
        else
            read_column(table, json, name_of_key(key));
    }
    add_rows(table, &rows);
}

// The bits of FrameFlag and FuncFlag in the profiler's src/types/profile.ts. Most say whether a
// cell has a value, and the others have replaced a column.
static const struct flag_meaning {
    enum code_table table;
    unsigned bit;
    enum column_name column;
    bool is_value;
} flag_meanings[] = {
    {FRAMES, 0, COL_INLINE_DEPTH, true},
    {FRAMES, 1, COL_ADDRESS},
    {FRAMES, 1, COL_LIB},
    {FRAMES, 2, COL_CATEGORY},
    {FRAMES, 4, COL_LINE},
    {FRAMES, 5, COL_COLUMN},
    {FRAMES, 6, COL_ORIGINAL_LOCATION},
    {FUNCS, 0, COL_IS_JS, true},
    {FUNCS, 2, COL_RESOURCE},
    {FUNCS, 3, COL_SOURCE},
    {FUNCS, 4, COL_LINE},
    {FUNCS, 6, COL_ORIGINAL_LOCATION},
};

static void apply_flag(struct data_table *table, const struct flag_meaning *meaning)
{
    struct column *column = find_or_add_column(table, meaning->column);
    const struct column *flags = data_table_column(table, COL_FLAGS);
    if (meaning->is_value)
        VEC_RESIZE(&column->cells, flags->cells.len, 0);
    for (size_t row = 0; row < column->cells.len; row++) {
        uint32_t bits = cell_as_place(column_cell(flags, row));
        bool is_set = bits < NO_ID - 1 && (bits >> meaning->bit & 1);
        if (meaning->is_value)
            column->cells.items[row] = is_set;
        else if (!is_set)
            column->cells.items[row] = NAN;
    }
}

void data_table_apply_flags(struct data_table *table, enum code_table kind)
{
    if (!data_table_column(table, COL_FLAGS)->cells.len)
        return;
    for (size_t i = 0; i < COUNT_OF(flag_meanings); i++)
        if (flag_meanings[i].table == kind)
            apply_flag(table, &flag_meanings[i]);
}
