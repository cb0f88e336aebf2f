// Parsing numbers, and the values that samples carry.
//
// The parsers ignore the locale. Each accepts its whole text or fails, so "12x" is not 12.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/str.h"

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

// Decimal, with an optional sign.
bool number_parse_int(struct str text, int64_t *number);

// Decimal, without a sign.
static inline bool number_parse_count(struct str text, int64_t *count)
{
    return text.len && char_is_digit(text.ptr[0]) && number_parse_int(text, count);
}

// Up to 16 hexadecimal digits, with no "0x".
bool number_parse_hex(struct str text, uint64_t *number);

// Decimal, with an optional sign, fraction and exponent. Never infinite or NaN.
bool number_parse_float(struct str text, double *number);

// Seconds with a fraction after a point or a comma, exact to the nanosecond: "5120.000250".
bool number_parse_seconds(struct str text, int64_t *time_ns);

// A length of time such as "1.5s" or "200ms": ns, us, ms, s, m or h, and seconds without a unit.
bool number_parse_duration(struct str text, int64_t *duration_ns);

// An integer, which K, M, G or T may follow for a power of 1024: "64K", "2GiB".
bool number_parse_size(struct str text, uint64_t *size);

// Rounds to the nearest integer. Fails for NaN, and beyond 2^62, so that two can be added.
bool number_round(long double number, int64_t *rounded);

// The plural suffix that goes with `count` in "3 line%s".
static inline const char *number_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

// One measured amount. Its metric says which member holds it. Zeroed, it is 0 in both.
union value {
    int64_t integer; // where the input has only integers, so that sums are exact
    double floating;
};

static inline double value_as_float(union value value, bool is_float)
{
    return is_float ? value.floating : (double)value.integer;
}

static inline bool value_is_zero(union value value, bool is_float)
{
    return is_float ? value.floating == 0 : value.integer == 0;
}

static inline int value_compare(union value a, union value b, bool is_float)
{
    return is_float ? COMPARE(a.floating, b.floating) : COMPARE(a.integer, b.integer);
}

// Wraps on overflow. A metric's or vector's `magnitude` shows that no sum of its values can.
static inline void value_add(union value *sum, union value value, bool is_float)
{
    if (is_float)
        sum->floating += value.floating;
    else
        sum->integer = (int64_t)((uint64_t)sum->integer + (uint64_t)value.integer);
}

// Adds the absolute value. Returns false if the sum no longer fits.
static inline bool value_add_magnitude(union value *sum, union value value, bool is_float)
{
    if (is_float)
        return isfinite(sum->floating += fabs(value.floating));
    return value.integer < 0 ? !__builtin_sub_overflow(sum->integer, value.integer, &sum->integer)
                             : !__builtin_add_overflow(sum->integer, value.integer, &sum->integer);
}

// Adds the number in plain decimal, as folded text and JSON want it. A float is rounded to 15
// significant digits, which hides the error of summing.
void value_print(struct buffer *buffer, union value value, bool is_float);
