#include "model/value.h"

#include <float.h>

static void print_whole(struct buffer *buffer, int64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        buffer_add_char(buffer, '-');
    buffer_add_bytes(buffer, digits + start, sizeof digits - start);
}

// Without an exponent, which flamegraph.pl can't read.
static void print_real(struct buffer *buffer, double number)
{
    if (fabs(number) < 1e15 && number == (double)(int64_t)number) {
        print_whole(buffer, (int64_t)number);
        return;
    }
    int decimals = DBL_DIG - 1 - (int)floor(log10(fabs(number)));
    buffer_printf(buffer, "%.*f", MAX(decimals, 1), number);
    while (VEC_LAST(buffer) == '0')
        buffer->len--;
    if (VEC_LAST(buffer) == '.')
        buffer->len--;
}

void value_print(struct buffer *buffer, union value value, bool is_real)
{
    if (is_real)
        print_real(buffer, value.real);
    else
        print_whole(buffer, value.whole);
}
