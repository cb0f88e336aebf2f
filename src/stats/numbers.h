// Sorting, medians and products of arrays of numbers.
#pragma once

#include <stddef.h>

// In rising order.
void numbers_sort(double *numbers, size_t count);

// Sorts them, too. There must be at least one.
double numbers_median(double *numbers, size_t count);

static inline double numbers_dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}
