// One measured amount. Its metric says which member holds it; all zeros is 0 in both.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

union value {
    int64_t integer; // where the input is whole numbers, so that sums are exact
    double real;
};

static inline double value_as_float(union value value, bool is_float)
{
    return is_float ? value.real : (double)value.integer;
}

static inline bool value_is_zero(union value value, bool is_float)
{
    return is_float ? value.real == 0 : value.integer == 0;
}

static inline int value_compare(union value a, union value b, bool is_float)
{
    return is_float ? COMPARE(a.real, b.real) : COMPARE(a.integer, b.integer);
}

// Wraps on overflow. A metric's or vector's `magnitude` shows that no sum of its values can.
static inline void value_add(union value *sum, union value value, bool is_float)
{
    if (is_float)
        sum->real += value.real;
    else
        sum->integer = (int64_t)((uint64_t)sum->integer + (uint64_t)value.integer);
}

// Adds the absolute value. Returns false if the sum no longer fits.
static inline bool value_add_magnitude(union value *sum, union value value, bool is_float)
{
    if (is_float)
        return isfinite(sum->real += fabs(value.real));
    return value.integer < 0 ? !__builtin_sub_overflow(sum->integer, value.integer, &sum->integer)
                             : !__builtin_add_overflow(sum->integer, value.integer, &sum->integer);
}

// Adds the number in plain decimal, as folded text and JSON want it. A real one is rounded to 15
// significant digits, which hides the error of summing.
void value_print(struct buffer *buffer, union value value, bool is_float);
