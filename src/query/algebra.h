// Arithmetic on vectors of one dictionary and unit. Whole numbers stay whole, and exact, for as
// long as the result is whole. Results don't count samples.
#pragma once

#include "query/vector.h"

// Adds `other`, or takes it away. `vector` may be all zeros, and must not be `other`.
MUST_CHECK struct error *vector_plus(struct vector *vector, const struct vector *other);
MUST_CHECK struct error *vector_minus(struct vector *vector, const struct vector *other);

// Multiplies by numerator / denominator. The denominator must not be 0.
MUST_CHECK struct error *vector_scale(struct vector *vector, long double numerator,
                                      long double denominator);

enum vector_part { PART_NEGATIVE = -1, PART_POSITIVE = 1 };

// Keeps the values on one side of zero, as positive values, and makes the others 0.
void vector_keep_part(struct vector *vector, enum vector_part part);

// The sum of absolute values.
long double vector_norm(const struct vector *vector);

// Whether the number is whole and fits a value; if so, sets `*whole`.
bool number_is_integer(long double number, int64_t *whole);
