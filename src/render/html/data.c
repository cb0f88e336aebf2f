#include "render/html/data.h"

#include "io/compress.h"

// Chromium parses many short texts in two thirds of the time that one long one takes. This is a
// multiple of 3, so that each piece of base64 is whole.
enum { PIECE_BYTES = 3 << 14 };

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

static void numbers_deinit(number_list *numbers)
{
    VEC_FREE(numbers);
}

static void put_column(struct report_data *data, const char *key, struct column_note note,
                       const number_list *numbers)
{
    uint64_t bits = 0;
    VEC_EACH (number, numbers)
        bits |= *number;
    unsigned width = 0;
    for (; bits; bits >>= 8)
        width++;

    struct json_writer *json = &data->json;
    json_begin_object(json, key);
    json_put_text(json, "column", note.type);
    json_put_text(json, "coding", note.coding);
    json_put_integer(json, "offset", (int64_t)data->columns.len);
    json_put_integer(json, "width", width);
    json_put_integer(json, "count", (int64_t)note.count);
    json_put_integer(json, "factor", note.factor ? note.factor : 1);
    json_put_integer(json, "missing", (int64_t)note.missing);
    json_end_object(json);

    for (unsigned byte = 0; byte < width; byte++)
        VEC_EACH (number, numbers)
            buffer_add_char(&data->columns, (char)(*number >> 8 * byte));
}

// The sign becomes the lowest bit, so that small numbers of either sign are short.
static uint64_t with_low_sign(int64_t number)
{
    uint64_t doubled = (uint64_t)number << 1;
    return number < 0 ? ~doubled : doubled;
}

static void put_plain(struct report_data *data, const char *key, const char *type,
                      const id_list *ids)
{
    CLEANUP(numbers_deinit) number_list numbers = {0};
    VEC_EACH (id, ids)
        VEC_PUSH(&numbers, *id);
    put_column(data, key, (struct column_note){type, "plain", ids->len}, &numbers);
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
    CLEANUP(numbers_deinit) number_list numbers = {0};
    for (size_t i = 0; i < ids->len; i++)
        VEC_PUSH(&numbers, with_low_sign((int64_t)ids->items[i] - (i ? ids->items[i - 1] : 0)));
    put_column(data, key, (struct column_note){"u32", "deltas", ids->len}, &numbers);
}

void report_data_put_parents(struct report_data *data, const char *key, const id_list *parents)
{
    CLEANUP(numbers_deinit) number_list numbers = {0};
    for (size_t i = 0; i < parents->len; i++)
        VEC_PUSH(&numbers, i - parents->items[i]);
    put_column(data, key, (struct column_note){"u32", "back", parents->len}, &numbers);
}

// Sampled values are multiples of the period, and times of the clock's step.
static int64_t common_factor(const value_list *values)
{
    uint64_t factor = 0;
    for (size_t i = 0; i < values->len && factor != 1; i++) {
        int64_t value = values->items[i].integer;
        for (uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value; rest;) {
            uint64_t remainder = factor % rest;
            factor = rest;
            rest = remainder;
        }
    }
    return factor && factor <= INT64_MAX ? (int64_t)factor : 1;
}

static bool is_constant(const value_list *values)
{
    return values->len &&
           !memcmp(values->items, values->items + 1, (values->len - 1) * sizeof *values->items);
}

void report_data_put_values(struct report_data *data, const char *key, const value_list *values,
                            bool is_float)
{
    CLEANUP(numbers_deinit) number_list numbers = {0};
    struct column_note note = {"f64", "doubles", values->len};
    if (is_float) {
        VEC_EACH (value, values)
            VEC_PUSH(&numbers, (uint64_t)value->integer);
    } else if (is_constant(values)) { // as the weights of most profiles' samples are
        note.coding = "constant";
        VEC_PUSH(&numbers, with_low_sign(values->items[0].integer));
    } else {
        note.coding = "signed";
        note.factor = common_factor(values);
        VEC_EACH (value, values)
            VEC_PUSH(&numbers, with_low_sign(value->integer / note.factor));
    }
    put_column(data, key, note, &numbers);
}

void report_data_put_times(struct report_data *data, const char *key, const value_list *times,
                           size_t missing)
{
    CLEANUP(numbers_deinit) number_list numbers = {0};
    struct column_note note = {"f64", "deltas", missing + times->len, common_factor(times),
                               missing};
    uint64_t previous = 0;
    VEC_EACH (time, times) {
        uint64_t steps = (uint64_t)(time->integer / note.factor);
        VEC_PUSH(&numbers, with_low_sign((int64_t)(steps - previous)));
        previous = steps;
    }
    put_column(data, key, note, &numbers);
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
    for (struct str rest = buffer_str(&packed); rest.len;) {
        struct str piece = str_first(rest, MIN(rest.len, (size_t)PIECE_BYTES));
        output_write(output, STR("<p>"));
        write_base64(piece, output);
        output_write(output, STR("</p>\n"));
        rest = str_skip(rest, piece.len);
    }
}
