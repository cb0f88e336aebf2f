// JSON numbers, alone and in arrays.

#include "base/number.h"

#include "json/window.h"

enum {
    LONGEST_NUMBER = 400, // enough for any double, written without an exponent
    SAFE_DIGITS = 18,     // so many always fit in an int64
    HUGE_EXPONENT = 100000,
    BLOCK_SIZE = 64,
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
    json_need(json, LONGEST_NUMBER + 3); // so that a longer one is not taken for the input's end
    json->awaits_value = false;
    const char *start = json->at;
    struct decimal number = {.is_negative = *start == '-'};
    json->at += number.is_negative;
    if (expect_digit(json, "a number") && *json->at == '0')
        json->at++;
    else
        for (; char_is_digit(*json->at); json->at++)
            decimal_add_digit(&number, *json->at);
    if (*json->at == '.' && json->at - start <= LONGEST_NUMBER) {
        json->at++;
        for (expect_digit(json, "a digit"); char_is_digit(*json->at); json->at++) {
            decimal_add_digit(&number, *json->at);
            number.exponent--;
        }
    }
    if ((*json->at | 0x20) == 'e' && json->at - start <= LONGEST_NUMBER) {
        json->at++;
        number.exponent += read_exponent(json);
    }
    number.text = str_between(start, json->at);
    if (number.text.len > LONGEST_NUMBER)
        json_fail(json, "a number is longer than %d characters", LONGEST_NUMBER);
    return json->failed ? (struct decimal){0} : number;
}

// Rounds half away from zero, and sets `is_inexact` if that changed it. False if it is too large.
static bool decimal_round(struct decimal *number, int64_t *whole)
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
    *whole = (int64_t)(number->is_negative ? 0 - size : size);
    return size <= (uint64_t)INT64_MAX + number->is_negative;
}

// The usual number: whole, short, and not at the window's end. Returns what follows it, or NULL.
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
    int64_t whole = 0;
    if (!decimal_round(&number, &whole))
        json_fail(json, "the number %.*s is too large", STR_ARGS(number.text));
    else if (must_be_integer && number.is_inexact)
        json_fail(json, "expected a whole number, but found %.*s", STR_ARGS(number.text));
    return json->failed ? 0 : whole;
}

int64_t json_read_int(struct json_reader *json)
{
    int64_t number;
    return take_plain_int(json, &number) ? number : read_rounded(json, 0, true);
}

static const int32_t scales[] = {1,      10,      100,      1000,      10000,
                                 100000, 1000000, 10000000, 100000000, 1000000000};

int64_t json_read_scaled(struct json_reader *json, int decimals)
{
    json_next_char(json);
    int64_t number;
    const char *end = scan_plain_int(json->at, &number);
    if (!end || (size_t)decimals >= COUNT_OF(scales) ||
        __builtin_mul_overflow(number, scales[decimals], &number))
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
    double real = 0;
    // Where both parts are exact as doubles, so is their rounded quotient.
    if (number.digits <= 1ULL << 53 && number.exponent <= 0 &&
        (size_t)-number.exponent < COUNT_OF(powers)) {
        real = (double)number.digits / powers[-number.exponent];
        return number.is_negative ? -real : real;
    }
    if (number_parse_float(number.text, &real))
        return real;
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

// Whether the item just read is whole: neither failed, nor perhaps cut by the input's end.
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
            count +=
                1 + take_short_ints(json, into + count + 1, room - count - 1, scales[decimals]);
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

uint32_t json_read_position(struct json_reader *json)
{
    if (json_peek(json) != JSON_NUMBER) {
        json_skip(json);
        return 0;
    }
    double number = json_read_float(json);
    return number >= 1 && number <= UINT32_MAX ? (uint32_t)number : 0;
}
