// JSON strings.

#include "base/number.h"
#include "text/utf8.h"
#include "json/window.h"

enum { UNIT_ESCAPE_SIZE = sizeof "\\u0000" - 1 };

// Gives the UTF-16 unit of the "\uXXXX" at hand, if there is one.
static bool peek_unit(struct json_reader *json, uint64_t *unit)
{
    return json_need(json, UNIT_ESCAPE_SIZE) && json->at[0] == '\\' && json->at[1] == 'u' &&
           number_parse_hex((struct str){json->at + 2, 4}, unit);
}

static uint32_t read_unit_escape(struct json_reader *json)
{
    uint64_t high;
    uint64_t low;
    if (!peek_unit(json, &high)) {
        if (json->failed)
            return 0;
        for (json->at += 2; char_is_hex(*json->at);)
            json->at++;
        json_fail_expecting(json, "four hexadecimal digits after \\u");
        return 0;
    }
    json->at += UNIT_ESCAPE_SIZE;
    if (high < 0xd800 || high >= 0xe000)
        return (uint32_t)high;
    if (high >= 0xdc00 || !peek_unit(json, &low) || low < 0xdc00 || low >= 0xe000)
        return UTF8_REPLACEMENT;
    json->at += UNIT_ESCAPE_SIZE;
    return (uint32_t)(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
}

static uint32_t read_escape(struct json_reader *json)
{
    static const char meanings[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };
    json_need(json, 2);
    if (json->failed)
        return 0;
    if (json->at[1] == 'u')
        return read_unit_escape(json);
    char meaning = meanings[(uint8_t) * ++json->at];
    if (meaning)
        json->at++;
    else
        json_fail_expecting(json, "an escape such as \\n");
    return (uint32_t)meaning;
}

// Reads up to and past the closing quote. `text` may be NULL.
static void read_in_pieces(struct json_reader *json, struct buffer *text)
{
    while (!json->failed) {
        const char *special = json_find_special(json->at);
        if (text)
            buffer_add(text, str_between(json->at, special));
        json->at = special;
        if (text && text->len > json->limits->max[LIMIT_LINE]) {
            json_fail_at_limit(json, LIMIT_LINE);
        } else if (*special == '"') {
            json->at++;
            return;
        } else if (*special == '\\') {
            uint32_t character = read_escape(json);
            if (text)
                utf8_add(text, character);
        } else if (special < json->end || !json_refill(json, 1)) {
            json_fail_expecting(json, "the end of the string");
        }
    }
}

struct str json_copy_string(struct json_reader *json)
{
    json->at++;
    json->scratch.len = 0;
    read_in_pieces(json, &json->scratch);
    return json->failed ? STR("") : buffer_str(&json->scratch);
}

void json_skip_string(struct json_reader *json)
{
    json->at = json_find_special(json->at + 1);
    if (LIKELY(*json->at == '"'))
        json->at++;
    else
        read_in_pieces(json, NULL);
}
