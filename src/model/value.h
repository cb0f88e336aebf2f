// One measured amount. Its metric says which member holds it; all zeros is 0 in both.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

union value {
    int64_t whole; // where the input is whole numbers, so that sums are exact
    double real;
};

static inline double value_as_real(union value value, bool is_real)
{
    return is_real ? value.real : (double)value.whole;
}

static inline bool value_is_zero(union value value, bool is_real)
{
    return is_real ? value.real == 0 : value.whole == 0;
}

static inline int value_compare(union value a, union value b, bool is_real)
{
    return is_real ? COMPARE(a.real, b.real) : COMPARE(a.whole, b.whole);
}

// Wraps on overflow. A metric's or vector's `magnitude` shows that no sum of its values can.
static inline void value_add(union value *sum, union value value, bool is_real)
{
    if (is_real)
        sum->real += value.real;
    else
        sum->whole = (int64_t)((uint64_t)sum->whole + (uint64_t)value.whole);
}

// Adds the absolute value. Returns false if the sum no longer fits.
static inline bool value_add_magnitude(union value *sum, union value value, bool is_real)
{
    if (is_real)
        return isfinite(sum->real += fabs(value.real));
    return value.whole < 0 ? !__builtin_sub_overflow(sum->whole, value.whole, &sum->whole)
                           : !__builtin_add_overflow(sum->whole, value.whole, &sum->whole);
}

// Adds the number in plain decimal, as folded text and JSON want it. A real one is rounded to 15
// significant digits, which hides the error of summing.
void value_print(struct buffer *buffer, union value value, bool is_real);
