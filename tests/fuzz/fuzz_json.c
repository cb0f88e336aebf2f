// The JSON tokenizer: reading every value must accept just what skipping accepts, wherever the
// edge of its window falls. JsonSlabs must unpack to the same text in steps of any size.
#include "base/hash.h"
#include "fuzz.h"
#include "json/reader.h"
#include "json/slabs.h"

enum { WINDOW_SIZE = 64 << 10 }; // as in json/window.c

// Returns a hash of all values. Numbers that are out of range make it give up.
static uint64_t read_values(struct json_reader *json, bool *gave_up)
{
    CLEANUP(buffer_deinit) struct buffer seen = {0}, open = {0};
    do {
        enum json_type type = json_peek(json);
        if (type == JSON_STRING) {
            buffer_add(&seen, json_read_string(json));
        } else if (type == JSON_NUMBER) {
            buffer_printf(&seen, "%a",
                          seen.len % 2 ? json_read_float(json) : (double)json_read_scaled(json, 3));
            *gave_up |= json->failed;
        } else if (type == JSON_BOOL) {
            buffer_add_char(&seen, json_read_bool(json) ? 't' : 'f');
        } else if (type == JSON_ARRAY || type == JSON_OBJECT) {
            (type == JSON_ARRAY ? json_enter_array : json_enter_object)(json);
            buffer_add_char(&open, (char)type);
        } else {
            json_take_null(json);
        }
        struct str key = STR("");
        while (open.len && !(open.items[open.len - 1] == JSON_ARRAY ? json_next_item(json)
                                                                    : json_next_key(json, &key)))
            open.len--;
        buffer_add(&seen, key);
    } while (open.len);
    return hash_bytes(seen.items, seen.len);
}

static bool finishes(struct json_reader *json)
{
    struct error *err = json_finish(json);
    bool is_valid = !err;
    error_free(err);
    json_reader_deinit(json);
    return is_valid;
}

// Returns whether all of it could be unpacked.
static bool unpack_slabs(struct str file, size_t step, struct buffer *text)
{
    struct stream *stream = NULL;
    struct error *err = slabs_open(file, default_context.limits, &stream);
    for (size_t got = step; !err && got == step && text->len < WINDOW_SIZE; text->len += got) {
        VEC_RESERVE(text, step);
        err = stream_read(stream, text->items + text->len, step, &got);
    }
    bool is_whole = !err && text->len < WINDOW_SIZE;
    error_free(err);
    stream_free(stream);
    return is_whole;
}

static void check_json(struct str text)
{
    struct json_reader json;
    json_reader_init_text(&json, text);
    json_skip(&json);
    bool is_json = finishes(&json), gave_up = false;

    json_reader_init_text(&json, text);
    uint64_t values = read_values(&json, &gave_up);
    REQUIRE(finishes(&json) == is_json || gave_up);

    int_list numbers = {0};
    json_reader_init_text(&json, text);
    json_read_ints(&json, &numbers, 0);
    REQUIRE(!finishes(&json) || is_json);
    VEC_FREE(&numbers);

    CLEANUP(buffer_deinit) struct buffer shifted = {0};
    size_t spaces = WINDOW_SIZE - values % MIN(text.len + 1, (size_t)WINDOW_SIZE);
    VEC_RESERVE(&shifted, spaces);
    memset(shifted.items, ' ', shifted.len = spaces);
    buffer_add(&shifted, text);
    json_reader_init_text(&json, buffer_str(&shifted));
    REQUIRE(read_values(&json, &gave_up) == values || !is_json);
    REQUIRE(finishes(&json) == is_json || gave_up);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct str bytes = {(const char *)data, size};
    CLEANUP(buffer_deinit) struct buffer text = {0}, again = {0};
    if (!slabs_sniff(bytes)) {
        check_json(bytes);
    } else if (unpack_slabs(bytes, WINDOW_SIZE, &text)) {
        REQUIRE(unpack_slabs(bytes, 1 + size % 7, &again));
        REQUIRE(str_equal(buffer_str(&text), buffer_str(&again)));
        check_json(buffer_str(&text));
    }
    return 0;
}
