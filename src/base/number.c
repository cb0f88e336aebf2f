#include "base/number.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/compiler.h"

enum { MAX_FLOAT_LENGTH = 400 };

static size_t skip_digits(struct str *rest)
{
    size_t count = 0;
    while (count < rest->len && char_is_digit(rest->ptr[count]))
        count++;
    if (count)
        *rest = str_skip(*rest, count);
    return count;
}

static bool skip_one_of(struct str *rest, char first, char second)
{
    bool found = rest->len && (rest->ptr[0] == first || rest->ptr[0] == second);
    if (found)
        *rest = str_skip(*rest, 1);
    return found;
}

bool number_parse_int(struct str text, int64_t *number)
{
    bool negative = str_starts_with(text, "-");
    skip_one_of(&text, '-', '+');
    int64_t sum = 0;
    for (size_t i = 0; i < text.len; i++) {
        int digit = text.ptr[i] - '0';
        if (!char_is_digit(text.ptr[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
            return false;
    }
    *number = sum;
    return text.len > 0;
}

bool number_parse_hex(struct str text, uint64_t *number)
{
    if (!text.len || text.len > 16)
        return false;
    uint64_t sum = 0;
    // By table, since a branch on whether a character is a letter can't be predicted.
    enum { VALID = 0x10 };
    static const uint8_t digits[UINT8_MAX + 1] = {
        ['0'] = 0x10, 0x11, 0x12, 0x13, 0x14, 0x15,         0x16, 0x17, 0x18, 0x19, ['A'] = 0x1a,
        0x1b,         0x1c, 0x1d, 0x1e, 0x1f, ['a'] = 0x1a, 0x1b, 0x1c, 0x1d, 0x1e, 0x1f,
    };
    unsigned all = VALID;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = digits[(uint8_t)text.ptr[i]];
        all &= digit;
        sum = sum << 4 | (digit & 0xf);
    }
    if (!all)
        return false;
    *number = sum;
    return true;
}

bool number_parse_float(struct str text, double *number)
{
    // strtod alone would also take "inf", "nan" and hexadecimal.
    struct str rest = text;
    skip_one_of(&rest, '-', '+');
    size_t digits = skip_digits(&rest);
    if (skip_one_of(&rest, '.', '.'))
        digits += skip_digits(&rest);
    if (skip_one_of(&rest, 'e', 'E')) {
        skip_one_of(&rest, '-', '+');
        if (!skip_digits(&rest))
            return false;
    }
    if (!digits || rest.len || text.len > MAX_FLOAT_LENGTH)
        return false;

    char copy[MAX_FLOAT_LENGTH + 1];
    memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    *number = strtod(copy, NULL);
    return isfinite(*number);
}

bool number_parse_seconds(struct str text, int64_t *time_ns)
{
    const char *at = text.ptr;
    const char *end = str_end(text);
    int64_t seconds = 0;
    for (; at < end && char_is_digit(*at) && seconds < INT64_MAX / SECOND_NS; at++)
        seconds = seconds * 10 + (*at - '0');
    if (at == text.ptr || end - at < 2 || (*at != '.' && *at != ',') ||
        seconds >= INT64_MAX / SECOND_NS)
        return false;

    static const int32_t places[] = {100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    int64_t sum_ns = seconds * SECOND_NS;
    for (size_t place = 0; ++at < end; place++) {
        if (!char_is_digit(*at))
            return false;
        if (place < COUNT_OF(places))
            sum_ns += (*at - '0') * places[place];
    }
    *time_ns = sum_ns;
    return true;
}

bool number_parse_duration(struct str text, int64_t *duration_ns)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = {{"ns", 1},     {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6}, {"s", 1e9},
                 {"min", 60e9}, {"m", 60e9}, {"h", 3600e9}, {"", 1e9}};
    size_t unit = 0;
    while (!str_ends_with(text, units[unit].suffix))
        unit++;
    double count;
    if (!number_parse_float(str_drop_last(text, strlen(units[unit].suffix)), &count) || count < 0 ||
        count * units[unit].ns >= 0x1p63)
        return false;
    *duration_ns = llround(count * units[unit].ns);
    return true;
}

bool number_parse_size(struct str text, uint64_t *size)
{
    if (str_ends_with(text, "B"))
        text = str_drop_last(text, str_ends_with(text, "iB") ? 2 : 1);
    const struct str prefixes = STR("KMGT");
    const char *prefix =
        text.len ? str_find_char(prefixes, (char)toupper((uint8_t)text.ptr[text.len - 1])) : NULL;
    uint64_t scale = prefix ? UINT64_C(1) << 10 * (prefix - prefixes.ptr + 1) : 1;
    int64_t count;
    return number_parse_int(str_drop_last(text, prefix ? 1 : 0), &count) && count >= 0 &&
           !__builtin_mul_overflow(count, scale, size);
}

bool number_round(long double number, int64_t *rounded)
{
    if (!(fabsl(number) < 0x1p62L))
        return false;
    *rounded = llrintl(number);
    return true;
}

static size_t count_digits(uint64_t number)
{
    size_t count = 1;
    for (; number >= 10000; number /= 10000)
        count += 4;
    return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

// Two digits at a time, as each division has to wait for the one before.
static void print_integer(struct buffer *buffer, int64_t number)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    size_t len = count_digits(rest) + (number < 0);
    VEC_RESERVE(buffer, len);
    char *start = buffer->items + buffer->len, *at = start + len;
    buffer->len += len;
    *start = '-'; // unless a digit takes its place
    for (; rest >= 100; rest /= 100)
        memcpy(at -= 2, &pairs[rest % 100 * 2], 2);
    at[-1] = pairs[rest * 2 + 1];
    if (rest >= 10)
        at[-2] = pairs[rest * 2];
}

// Without an exponent, which flamegraph.pl can't read.
static void print_float(struct buffer *buffer, double number)
{
    if (fabs(number) < 1e15 && number == (double)(int64_t)number) {
        print_integer(buffer, (int64_t)number);
        return;
    }
    int decimals = DBL_DIG - 1 - (int)floor(log10(fabs(number)));
    buffer_printf(buffer, "%.*f", MAX(decimals, 1), number);
    while (VEC_LAST(buffer) == '0')
        buffer->len--;
    if (VEC_LAST(buffer) == '.')
        buffer->len--;
}

void value_print(struct buffer *buffer, union value value, bool is_float)
{
    if (is_float)
        print_float(buffer, value.floating);
    else
        print_integer(buffer, value.integer);
}
