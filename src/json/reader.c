// The structure of JSON: containers, and values other than strings and numbers.

#include "json/reader.h"

#include "json/window.h"

enum json_type json_peek(struct json_reader *json)
{
    switch (json_next_char(json)) {
    case '"':
        return JSON_STRING;
    case '{':
        return JSON_OBJECT;
    case '[':
        return JSON_ARRAY;
    case '-':
    case '0' ... '9':
        return JSON_NUMBER;
    case 't':
    case 'f':
        return JSON_BOOL;
    case 'n':
        return JSON_NULL;
    default:
        json_fail_expecting(json, "a value");
        return JSON_NONE;
    }
}

static void read_word(struct json_reader *json, const char *word)
{
    json_need(json, strlen(word));
    json->awaits_value = false;
    for (const char *letter = word; *letter; letter++, json->at++)
        if (*json->at != *letter) {
            json_fail_expecting(json, word);
            return;
        }
}

bool json_take_null(struct json_reader *json)
{
    if (json_next_char(json) != 'n')
        return false;
    read_word(json, "null");
    return true;
}

bool json_read_bool(struct json_reader *json)
{
    char first = json_next_char(json);
    if (first == 't' || first == 'f')
        read_word(json, first == 't' ? "true" : "false");
    else
        json_fail_expecting(json, "true or false");
    return first == 't' && !json->failed;
}

struct str json_read_string(struct json_reader *json)
{
    json->awaits_value = false;
    if (LIKELY(json_next_char(json) == '"'))
        return json_scan_string(json);
    json_fail_expecting(json, "a string");
    return STR("");
}

struct str json_read_text(struct json_reader *json)
{
    if (json_peek(json) == JSON_STRING)
        return json_read_string(json);
    json_skip(json);
    return STR("");
}

static void enter(struct json_reader *json, char opener, char closer, const char *expected)
{
    if (json_next_char(json) != opener) {
        json_fail_expecting(json, expected);
    } else if (json->closers.len == json->max_open) {
        json_fail_at_limit(json, LIMIT_NESTING);
    } else {
        json->at++;
        buffer_add_char(&json->closers, closer);
        json->is_first = true;
        json->awaits_value = false;
    }
}

void json_enter_object(struct json_reader *json)
{
    enter(json, '{', '}', "an object");
}

void json_enter_array(struct json_reader *json)
{
    enter(json, '[', ']', "an array");
}

// Moves to the next member of the innermost container, or else out of it.
static inline bool advance(struct json_reader *json, char closer)
{
    char next = json_next_char(json);
    bool is_first = json->is_first;
    json->is_first = false;
    if (next == ',' && !is_first) {
        json->at++;
    } else if (next == closer) {
        json->at++;
        json->closers.len--;
        return false;
    } else if (!is_first || !next) {
        json_fail_expecting(json, closer == '}' ? "',' or '}'" : "',' or ']'");
        return false;
    }
    return json->awaits_value = true;
}

static inline bool read_key(struct json_reader *json, struct str *key)
{
    if (json_next_char(json) != '"') {
        json_fail_expecting(json, "a key in quotes");
        return false;
    }
    *key = json_scan_string(json);
    if (UNLIKELY(*json->at != ':')) {
        if (key->ptr != json->scratch.items) { // the search for the colon may move the window
            json->scratch.len = 0;
            buffer_add(&json->scratch, *key);
            *key = buffer_str(&json->scratch);
        }
        if (json_next_char(json) != ':') {
            json_fail_expecting(json, "':'");
            return false;
        }
    }
    json->at++;
    return true;
}

// The usual key has no white space around it and no escapes, and lies within the window.
static inline bool take_plain_key(struct json_reader *json, struct str *key)
{
    const char *quote = json->at;
    if ((!json->is_first && *quote++ != ',') || *quote != '"')
        return false;
    const char *end = json_find_special(quote + 1);
    if (end[0] != '"' || end[1] != ':')
        return false;
    *key = str_between(quote + 1, end);
    json->at = end + 2;
    json->is_first = false;
    return json->awaits_value = true;
}

bool json_next_key(struct json_reader *json, struct str *key)
{
    if (json->awaits_value)
        json_skip(json);
    if (LIKELY(take_plain_key(json, key)))
        return true;
    return advance(json, '}') && read_key(json, key);
}

bool json_next_item(struct json_reader *json)
{
    if (json->awaits_value)
        json_skip(json);
    return advance(json, ']');
}

// Passes over a value, or only into it if it is a container.
static inline void skip_token(struct json_reader *json)
{
    switch (json_peek(json)) {
    case JSON_STRING:
        json_skip_string(json);
        break;
    case JSON_NUMBER:
        json_skip_number(json);
        break;
    case JSON_OBJECT:
        json_enter_object(json);
        break;
    case JSON_ARRAY:
        json_enter_array(json);
        break;
    case JSON_BOOL:
        json_read_bool(json);
        break;
    case JSON_NULL:
        json_take_null(json);
        break;
    case JSON_NONE:
        break;
    }
    json->awaits_value = false;
}

void json_skip(struct json_reader *json)
{
    size_t depth = json_depth(json);
    skip_token(json);
    for (struct str key; json_depth(json) > depth && !json->failed;) {
        char closer = VEC_LAST(&json->closers);
        if (advance(json, closer) && (closer == ']' || read_key(json, &key)))
            skip_token(json);
    }
}
