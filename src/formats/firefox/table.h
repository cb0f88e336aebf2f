// A table of numbers. Processed profiles have an array for each column, and Gecko's have rows and a
// schema; both are read into columns.
#pragma once

#include <math.h>

#include "json/reader.h"

// Those that scorch uses, of any table. table.c has their keys.
enum column_name {
    COL_ADDRESS,
    COL_CATEGORY,
    COL_COLUMN,
    COL_CPU_DELTA,
    COL_FILE,
    COL_FRAME,
    COL_FUNC,
    COL_IMPLEMENTATION,
    COL_INLINE_DEPTH,
    COL_IS_JS,
    COL_LIB,
    COL_LINE,
    COL_LOCATION,
    COL_NAME,
    COL_ORIGINAL_LOCATION,
    COL_PREFIX,
    COL_PREFIX_OFFSET,
    COL_RESOURCE,
    COL_SOURCE,
    COL_STACK,
    COL_SUBCATEGORY,
    COL_TIME,
    COL_TIME_DELTA,
    COL_TYPE,
    COL_WEIGHT,
    COL_COUNT,
};

// A cell is NaN where the file has null or text, and 0 or 1 for a truth value.
struct column {
    enum column_name name;
    VEC(double) cells;
};

enum weight_type { WEIGHT_SAMPLES, WEIGHT_MILLISECONDS, WEIGHT_BYTES };

// All zeros is empty.
struct data_table {
    VEC(struct column) columns;
    enum weight_type weight_type;
};

void data_table_read(struct data_table *table, struct json_reader *json);
void data_table_deinit(struct data_table *table);

void data_table_append(struct data_table *table, enum column_name name, double cell);

// The column is empty if the table lacks it.
const struct column *data_table_column(const struct data_table *table, enum column_name name);

// These give NaN past the column's end.
static inline double column_cell(const struct column *column, size_t row)
{
    return row < column->cells.len ? column->cells.items[row] : NAN;
}

static inline double data_table_cell(const struct data_table *table, enum column_name name,
                                     size_t row)
{
    return column_cell(data_table_column(table, name), row);
}

// A cell as a place in another table: NO_ID for none, which is null or -1. What can't be a place
// gives one that no table has.
static inline uint32_t cell_as_place(double cell)
{
    if (isnan(cell) || cell == -1)
        return NO_ID;
    return cell >= 0 && cell < NO_ID && cell == trunc(cell) ? (uint32_t)cell : NO_ID - 1;
}

static inline uint32_t data_table_place(const struct data_table *table, enum column_name name,
                                        size_t row)
{
    return cell_as_place(data_table_cell(table, name, row));
}

// Text and containers are NaN like null, as some columns may hold them; only the sign differs.
static inline bool cell_is_no_number(double cell)
{
    return isnan(cell) && signbit(cell);
}

// Reads any value as a cell.
double json_read_cell(struct json_reader *json);
