// Encodes the report's data for the page, where web/data/load.ts reads it.
//
// The data is one line of JSON followed by the bytes of all columns, compressed with gzip and
// written in base64. A *column* is a long array of numbers, which would be large and slow as JSON.
// The JSON holds only a note of where its bytes are and how they are coded. A column has the lowest
// byte of each number, then the second byte of each, and so on while any number has more. Similar
// bytes then lie together, which compresses better and is faster to read.
#pragma once

#include "io/output.h"
#include "json/writer.h"

struct report_data {
    struct json_writer json;
    struct buffer text, columns;
};

// The data must not move afterwards.
void report_data_init(struct report_data *data);
void report_data_deinit(struct report_data *data);

// Each puts a column into the JSON, under `key`.
void report_data_put_ids(struct report_data *data, const char *key, const id_list *ids);
void report_data_put_bytes(struct report_data *data, const char *key, const id_list *bytes);

// For ids that mostly differ little from the one before.
void report_data_put_near_ids(struct report_data *data, const char *key, const id_list *ids);

// For ids that are at most their own index.
void report_data_put_parents(struct report_data *data, const char *key, const id_list *parents);

typedef VEC(union value) value_list;
void value_list_deinit(value_list *values);

void report_data_put_values(struct report_data *data, const char *key, const value_list *values,
                            bool is_float);

// Integers in ascending order, after `missing` rows that have none.
void report_data_put_times(struct report_data *data, const char *key, const value_list *times,
                           size_t missing);

// Call it once the JSON is complete. It writes HTML: the base64 in pieces, each a <p>.
void report_data_write(struct report_data *data, struct output *output);
