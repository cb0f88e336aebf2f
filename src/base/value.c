#include "base/value.h"

#include <float.h>

static void print_integer(struct buffer *buffer, int64_t number)
{
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    size_t len = (size_t)1 + (number < 0) + (rest >= 10) + (rest >= 100);
    for (uint64_t high = rest / 1000; high; high /= 10)
        len++;
    VEC_RESERVE(buffer, len);
    char *start = buffer->items + buffer->len, *at = start + len;
    buffer->len += len;
    *start = '-'; // unless a digit takes its place
    do {
        *--at = (char)('0' + rest % 10);
    } while (rest /= 10);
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
        print_float(buffer, value.real);
    else
        print_integer(buffer, value.integer);
}
