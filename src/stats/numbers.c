#include "stats/numbers.h"

#include <stdlib.h>

#include "base/compiler.h"

static int by_rising_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

// A running median sorts a few numbers very often, for which insertion is quicker than qsort.
void numbers_sort(double *numbers, size_t count)
{
    enum { MAX_FOR_INSERTION = 16 };
    if (count > MAX_FOR_INSERTION) {
        qsort(numbers, count, sizeof *numbers, by_rising_value);
        return;
    }
    for (size_t i = 1; i < count; i++)
        for (size_t j = i; j && numbers[j] < numbers[j - 1]; j--) {
            double larger = numbers[j - 1];
            numbers[j - 1] = numbers[j];
            numbers[j] = larger;
        }
}

double numbers_median(double *numbers, size_t count)
{
    numbers_sort(numbers, count);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}
