// The structure of JSON: containers, literals, and arrays of numbers. lexer.c reads the tokens.

#include "json/reader.h"

#include "base/number.h"
#include "json/lexer.h"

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
        json_fail_as(json, limits_error(json->limits, LIMIT_NESTING));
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

bool json_next_item_loosely(struct json_reader *json)
{
    if (!json_next_item(json))
        return false;
    if (json_next_char(json) != ']')
        return true;
    json->awaits_value = false;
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

enum { BLOCK_SIZE = 64 };

// A bit for each comma among the next BLOCK_SIZE bytes.
static inline uint64_t find_commas(const char *at)
{
    uint64_t commas = 0;
#pragma GCC unroll 8
    for (int offset = 0; offset < BLOCK_SIZE; offset += 8) {
        uint64_t word = json_load_word(at + offset) ^ JSON_EACH_BYTE(',');
        uint64_t others = ((word & JSON_EACH_BYTE(0x7f)) + JSON_EACH_BYTE(0x7f)) | word;
        // The product gathers each byte's top bit in its own top byte.
        commas |= (~others & JSON_EACH_BYTE(0x80)) * 0x0002040810204081 >> 56 << offset;
    }
    return commas;
}

// Reads `size` bytes as a number of up to 8 digits, with no branch on how many there are.
static inline bool parse_short_int(const char *at, size_t size, int64_t *number)
{
    if (size - 1 >= 8)
        return false;
    uint64_t word = (json_load_word(at) ^ JSON_EACH_BYTE('0')) << (64 - 8 * size);
    if ((((word + JSON_EACH_BYTE(0x80 - 10)) | word) & JSON_EACH_BYTE(0x80)) ||
        (UNLIKELY(*at == '0') && size > 1))
        return false;
    // Neighbouring digits are joined, then pairs, then fours.
    word = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    *number = (int64_t)((word * (10000ULL << 32 | 1)) >> 32);
    return true;
}

// Takes each next ",123" that a comma follows. Finding the commas first spares each number the
// wait for the length of the one before.
static size_t take_short_ints(struct json_reader *json, int64_t *into, size_t room, int64_t scale)
{
    const char *at = json->at;
    size_t count = 0;
    while (*at == ',' && char_is_digit(at[1]) && json->end - at > BLOCK_SIZE) {
        const char *block = at + 1;
        uint64_t commas = find_commas(block);
        for (int64_t number; commas && count < room; commas &= commas - 1) {
            const char *comma = block + __builtin_ctzll(commas);
            if (!parse_short_int(at + 1, (size_t)(comma - at - 1), &number))
                break;
            into[count++] = number * scale;
            at = comma;
        }
        if (commas || at < block)
            break;
    }
    json->at = at;
    return count;
}

// Whether the item just read is complete. At the end of the input, it may have lost digits.
static bool ends_item(struct json_reader *json)
{
    if (!json_need(json, 1))
        json_fail_expecting(json, "',' or ']'");
    return !json->failed;
}

size_t json_next_ints(struct json_reader *json, int64_t *into, size_t room, int64_t if_null)
{
    size_t count = 0;
    while (count < room && json_next_item(json)) {
        into[count] = json_take_null(json) ? if_null : json_read_int(json);
        if (ends_item(json))
            count += 1 + take_short_ints(json, into + count + 1, room - count - 1, 1);
    }
    return count;
}

size_t json_next_scaled(struct json_reader *json, int64_t *into, size_t room, int decimals)
{
    size_t count = 0;
    while (count < room && json_next_item(json)) {
        into[count] = json_read_scaled(json, decimals);
        if (ends_item(json))
            count += 1 + take_short_ints(json, into + count + 1, room - count - 1,
                                         json_scales[decimals]);
    }
    return count;
}

void json_read_ints(struct json_reader *json, int_list *list, int64_t if_null)
{
    enum { BATCH_SIZE = 256 };
    json_enter_array(json);
    for (size_t count = BATCH_SIZE; count == BATCH_SIZE; list->len += count) {
        VEC_RESERVE(list, BATCH_SIZE);
        count = json_next_ints(json, list->items + list->len, BATCH_SIZE, if_null);
    }
}

bool json_try_float(struct json_reader *json, double *number)
{
    if (json_peek(json) != JSON_NUMBER)
        return number_parse_float(json_read_text(json), number);
    *number = json_read_float(json);
    return true;
}

uint32_t json_read_position(struct json_reader *json)
{
    double number;
    return json_try_float(json, &number) && number >= 1 && number <= UINT32_MAX ? (uint32_t)number
                                                                                : 0;
}

static void open_node(struct json_tree *tree, uint32_t parent)
{
    json_enter_object(tree->json);
    tree->node = (uint32_t)tree->parents.len;
    VEC_PUSH(&tree->parents, parent);
}

bool json_tree_next_key(struct json_tree *tree, struct str *key)
{
    struct json_reader *json = tree->json;
    if (!tree->parents.len)
        open_node(tree, NO_ID);
    while (!json->failed) {
        if (!json_next_key(json, key)) {
            tree->node = tree->parents.items[tree->node];
            if (tree->node == NO_ID)
                break;
        } else if (!str_is(*key, "children")) {
            return true;
        } else if (json_take_null(json)) {
            continue;
        } else {
            json_enter_array(json);
        }
        if (json_next_item(json))
            open_node(tree, tree->node);
    }
    return false;
}

void json_tree_deinit(struct json_tree *tree)
{
    VEC_FREE(&tree->parents);
}
