#include "json/writer.h"

#include "text/utf8.h"

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<';
}

static void add_quoted(struct buffer *out, struct str text)
{
    buffer_add_char(out, '"');
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && is_plain(text.ptr[plain]))
            plain++;
        buffer_add(out, str_first(text, plain));
        if (!(text = str_skip(text, plain)).len)
            break;
        uint32_t character = utf8_take(&text);
        bool is_barred_from_xml = character == 0xfffe || character == 0xffff;
        if (character == '"' || character == '\\')
            buffer_printf(out, "\\%c", (char)character);
        else if (utf8_is_control(character) || character == '<' || is_barred_from_xml)
            buffer_printf(out, "\\u%04x", character);
        else
            utf8_add(out, character);
    }
    buffer_add_char(out, '"');
}

// Returns the buffer, ready for the value.
static struct buffer *json_begin_value(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        buffer_add_char(json->out, ',');
    json->needs_comma = true;
    if (key) {
        add_quoted(json->out, str_of(key));
        buffer_add_char(json->out, ':');
    }
    return json->out;
}

static void json_open(struct json_writer *json, const char *key, char bracket)
{
    buffer_add_char(json_begin_value(json, key), bracket);
    json->needs_comma = false;
    json->depth++;
}

static void json_close(struct json_writer *json, char bracket)
{
    buffer_add_char(json->out, bracket);
    json->needs_comma = --json->depth > 0;
    if (!json->depth)
        buffer_add_char(json->out, '\n');
}

void json_begin_object(struct json_writer *json, const char *key)
{
    json_open(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    json_close(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    json_open(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    json_close(json, ']');
}

void json_put_str(struct json_writer *json, const char *key, struct str text)
{
    add_quoted(json_begin_value(json, key), text);
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
    json_put_str(json, key, str_of(text));
}

void json_put_integer(struct json_writer *json, const char *key, int64_t number)
{
    value_print(json_begin_value(json, key), (union value){.integer = number}, false);
}

void json_put_float(struct json_writer *json, const char *key, double number)
{
    if (isfinite(number))
        buffer_printf(json_begin_value(json, key), "%.15g", number);
    else
        json_put_null(json, key);
}

void json_put_value(struct json_writer *json, const char *key, union value value, bool is_float)
{
    if (is_float)
        json_put_float(json, key, value.floating);
    else
        json_put_integer(json, key, value.integer);
}

void json_put_bool(struct json_writer *json, const char *key, bool truth)
{
    buffer_add_text(json_begin_value(json, key), truth ? "true" : "false");
}

void json_put_null(struct json_writer *json, const char *key)
{
    json_put_literal(json, key, "null");
}

void json_put_literal(struct json_writer *json, const char *key, const char *valid_json)
{
    buffer_add_text(json_begin_value(json, key), valid_json);
}
