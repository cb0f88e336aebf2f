// Numbers from text, whatever the locale. Each parser takes all of its text or fails.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"

// Decimal, with an optional sign.
bool number_parse_int(struct str text, int64_t *number);

// Up to 16 hexadecimal digits, with no "0x".
bool number_parse_hex(struct str text, uint64_t *number);

// Decimal, with an optional sign, fraction and exponent. Never infinite or NaN.
bool number_parse_float(struct str text, double *number);

// Seconds with a fraction after a point or a comma, exact to the nanosecond: "5120.000250".
bool number_parse_seconds(struct str text, int64_t *time_ns);

// A length of time such as "1.5s" or "200ms": ns, us, ms, s, m or h, and seconds without a unit.
bool number_parse_duration(struct str text, int64_t *duration_ns);

// A whole number, which K, M, G or T may follow for a power of 1024: "64K", "2GiB".
bool number_parse_size(struct str text, uint64_t *size);

// Rounds to the nearest whole number. Fails for NaN, and beyond 2^62, so that two can be added.
bool number_round(long double real, int64_t *whole);

// The ending that goes with `count` in "3 line%s".
static inline const char *number_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
