#include "render/report/data.h"

#include "base/compress.h"

struct column_note {
    const char *type, *coding;
    size_t count;
    int64_t factor; // 0 for 1
    size_t missing;
};

void report_data_init(struct report_data *data)
{
    *data = (struct report_data){.json.out = &data->text};
}

void report_data_deinit(struct report_data *data)
{
    buffer_deinit(&data->text);
    buffer_deinit(&data->columns);
}

void value_list_deinit(value_list *values)
{
    VEC_FREE(values);
}

// The column's bytes are added afterwards.
static void put_note(struct report_data *data, const char *key, struct column_note note)
{
    struct json_writer *json = &data->json;
    json_begin_object(json, key);
    json_put_text(json, "column", note.type);
    json_put_text(json, "coding", note.coding);
    json_put_whole(json, "offset", (int64_t)data->columns.len);
    json_put_whole(json, "count", (int64_t)note.count);
    json_put_whole(json, "factor", note.factor ? note.factor : 1);
    json_put_whole(json, "missing", (int64_t)note.missing);
    json_end_object(json);
}

static void add_signed(struct report_data *data, int64_t number)
{
    uint64_t doubled = (uint64_t)number << 1;
    buffer_add_varint(&data->columns, number < 0 ? ~doubled : doubled);
}

// Most profiles never wait, and all their samples weigh the same: one number says it all.
static bool put_if_constant(struct report_data *data, const char *key, const char *type,
                            struct str column, size_t item_size, int64_t first)
{
    if (memcmp(column.ptr, column.ptr + item_size, column.len - item_size) != 0)
        return false;
    put_note(data, key, (struct column_note){type, "constant", column.len / item_size});
    add_signed(data, first);
    return true;
}

#define PUT_IF_CONSTANT(data, key, type, list, first)                                  \
    ((list)->len && put_if_constant(data, key, type,                                   \
                                    (struct str){(const char *)(list)->items,          \
                                                 (list)->len * sizeof *(list)->items}, \
                                    sizeof *(list)->items, first))

static void put_plain(struct report_data *data, const char *key, const char *type,
                      const id_list *numbers)
{
    if (PUT_IF_CONSTANT(data, key, type, numbers, numbers->items[0]))
        return;
    put_note(data, key, (struct column_note){type, "plain", numbers->len});
    VEC_EACH (number, numbers)
        buffer_add_varint(&data->columns, *number);
}

void report_data_put_ids(struct report_data *data, const char *key, const id_list *ids)
{
    put_plain(data, key, "u32", ids);
}

void report_data_put_bytes(struct report_data *data, const char *key, const id_list *bytes)
{
    put_plain(data, key, "u8", bytes);
}

void report_data_put_near_ids(struct report_data *data, const char *key, const id_list *ids)
{
    put_note(data, key, (struct column_note){"u32", "deltas", ids->len});
    for (size_t i = 0; i < ids->len; i++)
        add_signed(data, (int64_t)ids->items[i] - (i ? ids->items[i - 1] : 0));
}

void report_data_put_parents(struct report_data *data, const char *key, const id_list *parents)
{
    put_note(data, key, (struct column_note){"u32", "back", parents->len});
    for (size_t i = 0; i < parents->len; i++)
        buffer_add_varint(&data->columns, i - parents->items[i]);
}

// Sampled values are multiples of the period, and times of the clock's step.
static int64_t common_factor(const value_list *values)
{
    uint64_t factor = 0;
    for (size_t i = 0; i < values->len && factor != 1; i++) {
        int64_t value = values->items[i].whole;
        for (uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value; rest;) {
            uint64_t remainder = factor % rest;
            factor = rest;
            rest = remainder;
        }
    }
    return factor && factor <= INT64_MAX ? (int64_t)factor : 1;
}

void report_data_put_values(struct report_data *data, const char *key, const value_list *values,
                            bool is_real)
{
    if (is_real) {
        put_note(data, key, (struct column_note){"f64", "doubles", values->len});
        // All first bytes, then all second ones, and so on: like bytes together pack far better.
        for (unsigned shift = 0; shift < 64; shift += 8)
            VEC_EACH (value, values)
                buffer_add_char(&data->columns, (char)((uint64_t)value->whole >> shift));
        return;
    }
    if (PUT_IF_CONSTANT(data, key, "f64", values, values->items[0].whole))
        return;
    int64_t factor = common_factor(values);
    put_note(data, key, (struct column_note){"f64", "signed", values->len, factor});
    VEC_EACH (value, values)
        add_signed(data, value->whole / factor);
}

void report_data_put_times(struct report_data *data, const char *key, const value_list *times,
                           size_t missing)
{
    int64_t factor = common_factor(times);
    put_note(data, key,
             (struct column_note){"f64", "deltas", missing + times->len, factor, missing});
    int64_t previous = 0;
    VEC_EACH (time, times) {
        add_signed(data, (int64_t)((uint64_t)(time->whole / factor) - (uint64_t)previous));
        previous = time->whole / factor;
    }
}

static void write_base64(struct str bytes, struct output *output)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    VEC_RESERVE(&output->buffer, (bytes.len + 2) / 3 * 4);
    for (size_t at = 0; at < bytes.len; at += 3) {
        size_t count = MIN(bytes.len - at, (size_t)3);
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < count ? (uint8_t)bytes.ptr[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(&output->buffer,
                            (char)(i <= count ? digits[group >> (18 - 6 * i) & 63] : '='));
    }
}

void report_data_write(struct report_data *data, struct output *output)
{
    buffer_add(&data->text, buffer_str(&data->columns));
    buffer_deinit(&data->columns);
    CLEANUP(buffer_deinit) struct buffer packed = {0};
    compress_add(&packed, buffer_str(&data->text), COMPRESS_GZIP);
    write_base64(buffer_str(&packed), output);
}
