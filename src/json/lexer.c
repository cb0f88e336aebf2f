#include "json/lexer.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "text/utf8.h"

enum {
    WINDOW_SIZE = 64 << 10,
    PADDING = 8, // for the NUL, and for reading a word at a time
};

static void reader_init(struct json_reader *json, size_t window_size, const struct limits *limits)
{
    char *window = NEW(char, window_size + PADDING);
    *json = (struct json_reader){
        .at = window,
        .end = window,
        .awaits_value = true,
        .window = window,
        .line = 1,
        .max_open = limits->max[LIMIT_NESTING],
        .limits = limits,
    };
}

void json_reader_init_text(struct json_reader *json, struct str text)
{
    // A file may hold very many short texts.
    reader_init(json, MIN(text.len, (size_t)WINDOW_SIZE), &default_limits);
    json->text = text;
}

void json_reader_init(struct json_reader *json, struct input *input)
{
    reader_init(json, WINDOW_SIZE, input->context->limits);
    json->input = input;
}

void json_reader_deinit(struct json_reader *json)
{
    buffer_deinit(&json->closers);
    buffer_deinit(&json->scratch);
    free(json->window);
    error_free(json->error);
    *json = (struct json_reader){0};
}

// From here on the reader sees an input that has ended, so that no fast path need test `failed`.
static void json_stop(struct json_reader *json, struct error *err)
{
    json->error = err;
    json->failed = json->has_ended = true;
    json->at = json->end;
}

bool json_refill(struct json_reader *json, size_t size)
{
    if (json->has_ended)
        return (size_t)(json->end - json->at) >= size;
    size_t kept = (size_t)(json->end - json->at);
    json->window_offset += (uint64_t)(json->at - json->window);
    memmove(json->window, json->at, kept);

    size_t room = WINDOW_SIZE - kept;
    size_t got = 0;
    struct error *err = NULL;
    if (json->input) {
        err = input_read(json->input, json->window + kept, room, &got);
    } else {
        got = MIN(room, json->text.len);
        memcpy(json->window + kept, json->text.ptr, got);
        json->text = str_skip(json->text, got);
    }
    json->has_ended = got < room;
    json->window[kept + got] = '\0';
    json->at = json->window;
    json->end = json->window + kept + got;
    if (err)
        json_stop(json, err);
    return (size_t)(json->end - json->at) >= size;
}

char json_skip_space(struct json_reader *json)
{
    do {
        const char *at = json->at;
        for (; *at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'; at++)
            json->line += *at == '\n';
        json->at = at;
    } while (json->at == json->end && json_refill(json, 1));
    return *json->at;
}

bool json_seek(struct json_reader *json, const char *marker)
{
    size_t size = strlen(marker);
    for (; json_need(json, size); json->at++) {
        if (*json->at == *marker && !memcmp(json->at, marker, size)) {
            json->at += size;
            return json->awaits_value = true;
        }
        json->line += *json->at == '\n';
    }
    json->at = json->end;
    return false;
}

void json_fail_as(struct json_reader *json, struct error *cause)
{
    if (json->failed) {
        error_free(cause);
        return;
    }
    uint64_t offset = json->window_offset + (uint64_t)(json->at - json->window);
    AUTO_FREE char *place = memory_printf("line %" PRIu64 ", byte %" PRIu64, json->line, offset);
    json_stop(json,
              json->line == 1 ? error_at_place("byte", offset, cause) : error_at(place, cause));
}

void json_fail(struct json_reader *json, const char *format, ...)
{
    if (json->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *cause = memory_vprintf(format, arguments);
    va_end(arguments);
    json_fail_as(json, error_new("%s", cause));
}

void json_fail_expecting(struct json_reader *json, const char *expected)
{
    if (json->failed)
        return;
    uint8_t found = (uint8_t)*json->at;
    if (json->at == json->end)
        json_fail_as(json, error_as(ERROR_CUT_SHORT, error_new("the JSON is cut short")));
    else if (found > ' ' && found < 0x7f)
        json_fail(json, "expected %s, but found '%c'", expected, found);
    else
        json_fail(json, "expected %s, but found the byte 0x%02x", expected, found);
}

struct error *json_check(const struct json_reader *json)
{
    if (!json->error)
        return NULL;
    struct error *copy = error_as(json->error->kind, error_new("%s", json->error->message));
    copy->code = json->error->code;
    return copy;
}

struct error *json_finish(struct json_reader *json)
{
    json_next_char(json);
    if (json->at < json->end)
        json_fail_expecting(json, "nothing after the JSON");
    return json_check(json);
}

enum { UNIT_ESCAPE_SIZE = sizeof "\\u0000" - 1 };

// Gives the UTF-16 unit of the "\uXXXX" at hand, if there is one.
static bool peek_unit(struct json_reader *json, uint64_t *unit)
{
    return json_need(json, UNIT_ESCAPE_SIZE) && json->at[0] == '\\' && json->at[1] == 'u' &&
           number_parse_hex((struct str){json->at + 2, 4}, unit);
}

static uint32_t read_unit_escape(struct json_reader *json)
{
    uint64_t unit, next;
    if (!peek_unit(json, &unit)) {
        if (json->failed)
            return 0;
        for (json->at += 2; char_is_hex(*json->at);)
            json->at++;
        json_fail_expecting(json, "four hexadecimal digits after \\u");
        return 0;
    }
    json->at += UNIT_ESCAPE_SIZE;
    if (!utf16_is_high_surrogate((uint32_t)unit) || !peek_unit(json, &next))
        next = 0;
    uint32_t character = utf16_decode((uint32_t)unit, (uint32_t)next);
    json->at += character > UINT16_MAX ? UNIT_ESCAPE_SIZE : 0;
    return character;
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
            json_fail_as(json, limits_error(json->limits, LIMIT_LINE));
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

enum {
    MAX_NUMBER_LENGTH = 400, // enough for any double, written without an exponent
    SAFE_DIGITS = 18,        // so many always fit in an int64
    HUGE_EXPONENT = 100000,
};

// A number as `digits` times 10 to the power of `exponent`.
struct decimal {
    struct str text;
    uint64_t digits;
    int exponent;
    bool is_negative;
    bool is_inexact; // digits other than 0 were dropped from its end
    bool dropped_half;
    bool is_full;
};

static void decimal_add_digit(struct decimal *number, char digit)
{
    if (number->digits < UINT64_MAX / 10 - 1) {
        number->digits = number->digits * 10 + (uint64_t)(digit - '0');
        return;
    }
    number->dropped_half |= !number->is_full && digit >= '5';
    number->is_inexact |= digit != '0';
    number->is_full = true;
    number->exponent++;
}

static bool expect_digit(struct json_reader *json, const char *expected)
{
    if (!char_is_digit(*json->at))
        json_fail_expecting(json, expected);
    return !json->failed;
}

static int read_exponent(struct json_reader *json)
{
    int sign = *json->at == '-' ? -1 : 1;
    json->at += *json->at == '-' || *json->at == '+';
    int size = 0;
    for (expect_digit(json, "an exponent"); char_is_digit(*json->at); json->at++)
        size = MIN(size * 10 + (*json->at - '0'), HUGE_EXPONENT);
    return sign * size;
}

static struct decimal read_decimal(struct json_reader *json)
{
    json_next_char(json);
    json_need(json, MAX_NUMBER_LENGTH + 5); // so that a longer one is not taken for the input's end
    json->awaits_value = false;
    bool is_quoted = json->at[0] == '"' && (char_is_digit(json->at[1]) || json->at[1] == '-');
    json->at += is_quoted;
    const char *start = json->at;
    struct decimal number = {.is_negative = *start == '-'};
    json->at += number.is_negative;
    if (expect_digit(json, "a number") && *json->at == '0')
        json->at++;
    else
        for (; char_is_digit(*json->at); json->at++)
            decimal_add_digit(&number, *json->at);
    if (*json->at == '.' && json->at - start <= MAX_NUMBER_LENGTH) {
        json->at++;
        for (expect_digit(json, "a digit"); char_is_digit(*json->at); json->at++) {
            decimal_add_digit(&number, *json->at);
            number.exponent--;
        }
    }
    if ((*json->at | 0x20) == 'e' && json->at - start <= MAX_NUMBER_LENGTH) {
        json->at++;
        number.exponent += read_exponent(json);
    }
    number.text = str_between(start, json->at);
    if (number.text.len > MAX_NUMBER_LENGTH)
        json_fail(json, "a number is longer than %d characters", MAX_NUMBER_LENGTH);
    if (is_quoted && *json->at == '"')
        json->at++;
    else if (is_quoted)
        json_fail_expecting(json, "the quote that ends a number");
    return json->failed ? (struct decimal){0} : number;
}

// Rounds half away from zero, and sets `is_inexact` if that changed it. False if it is too large.
static bool decimal_round(struct decimal *number, int64_t *rounded)
{
    uint64_t size = number->digits;
    bool rounds_up = number->dropped_half;
    int exponent = number->exponent;
    for (; exponent > 0 && size; exponent--)
        if (__builtin_mul_overflow(size, 10, &size))
            return false;
    for (; exponent < 0 && (size || rounds_up); exponent++, size /= 10) {
        number->is_inexact |= size % 10 != 0;
        rounds_up = size % 10 >= 5;
    }
    size += rounds_up;
    *rounded = (int64_t)(number->is_negative ? 0 - size : size);
    return size <= (uint64_t)INT64_MAX + number->is_negative;
}

// The usual number: an integer, short, and not at the window's end. Returns what follows it, or
// NULL.
static inline const char *scan_plain_int(const char *at, int64_t *number)
{
    bool is_negative = *at == '-';
    const char *start = at += is_negative;
    uint64_t size = 0;
    for (unsigned digit; (digit = (unsigned)*at - '0') < 10; at++)
        size = size * 10 + digit;
    size_t count = (size_t)(at - start);
    if (count - 1 >= SAFE_DIGITS || (*start == '0' && count > 1))
        return NULL;
    if (*at != ',' && (!*at || *at == '.' || (*at | 0x20) == 'e'))
        return NULL;
    *number = is_negative ? -(int64_t)size : (int64_t)size;
    return at;
}

static inline bool take_plain_int(struct json_reader *json, int64_t *number)
{
    json_next_char(json);
    const char *end = scan_plain_int(json->at, number);
    if (!end)
        return false;
    json->at = end;
    json->awaits_value = false;
    return true;
}

static int64_t read_rounded(struct json_reader *json, int decimals, bool must_be_integer)
{
    struct decimal number = read_decimal(json);
    number.exponent += decimals;
    int64_t rounded = 0;
    if (!decimal_round(&number, &rounded))
        json_fail(json, "the number %.*s is too large", STR_ARGS(number.text));
    else if (must_be_integer && number.is_inexact)
        json_fail(json, "expected a whole number, but found %.*s", STR_ARGS(number.text));
    return json->failed ? 0 : rounded;
}

int64_t json_read_int(struct json_reader *json)
{
    int64_t number;
    return take_plain_int(json, &number) ? number : read_rounded(json, 0, true);
}

const int32_t json_scales[] = {1,      10,      100,      1000,      10000,
                               100000, 1000000, 10000000, 100000000, 1000000000};

int64_t json_read_scaled(struct json_reader *json, int decimals)
{
    json_next_char(json);
    int64_t number;
    const char *end = scan_plain_int(json->at, &number);
    if (!end || (size_t)decimals >= COUNT_OF(json_scales) ||
        __builtin_mul_overflow(number, json_scales[decimals], &number))
        return read_rounded(json, decimals, false);
    json->at = end;
    json->awaits_value = false;
    return number;
}

double json_read_float(struct json_reader *json)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    struct decimal number = read_decimal(json);
    double result = 0;
    // Where both parts are exact as doubles, so is their rounded quotient.
    if (number.digits <= 1ULL << 53 && number.exponent <= 0 &&
        (size_t)-number.exponent < COUNT_OF(powers)) {
        result = (double)number.digits / powers[-number.exponent];
        return number.is_negative ? -result : result;
    }
    if (number_parse_float(number.text, &result))
        return result;
    json_fail(json, "the number %.*s is too large", STR_ARGS(number.text));
    return 0;
}

struct str json_read_number_text(struct json_reader *json)
{
    struct str text = read_decimal(json).text;
    return json->failed ? STR("") : text;
}

void json_skip_number(struct json_reader *json)
{
    int64_t unused;
    if (!take_plain_int(json, &unused))
        read_decimal(json);
}
