// A profile as a sparse vector, and arithmetic on such vectors.
//
// A *vector* maps each stack of a dictionary (stack_dict.h) to a value of one metric. It holds what
// folded text holds, and it is what flame graphs, rankings and comparisons are made from. Vectors
// of the same dictionary and unit can be added, subtracted and scaled, as in "On the Algebraic
// Properties of Flame Graphs" (arXiv 2301.08941).
//
// Values are either all 64-bit integers or all floats. Integers stay exact for as long as the
// results are integers, and an overflow is an error. The result of arithmetic has no sample counts.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/str.h"
#include "base/vec.h"

struct vector_entry {
    uint32_t stack;      // never the empty one
    uint32_t root_depth; // how many of its outermost frames are labels, not code
    union value value;
    int64_t count; // of samples, if the vector has counts
};

// All zeros is empty. Entries are in the order of their first sample, by time where the runs kept
// their events. An entry's value can be zero or negative.
struct vector {
    char *metric, *unit; // NULL until vector_describe
    bool is_float;
    bool has_counts;
    bool is_chart;         // a stack has an entry each time it returns, so none can be looked up
    union value magnitude; // the sum of absolute values added, so no sum of entries overflows
    VEC(struct vector_entry) entries;
    struct lazy_index by_stack;
};

void vector_deinit(struct vector *vector);

// Copies both texts.
void vector_describe(struct vector *vector, struct str metric, struct str unit);

void vector_make_float(struct vector *vector);

// Adds to the entry of the same stack. The value must be of the vector's kind, integer or float.
MUST_CHECK struct error *vector_add(struct vector *vector, struct vector_entry entry);

// Says that `stack` will be added soon, so that the wait for memory can overlap other work.
void vector_expect(const struct vector *vector, uint32_t stack);

// An entry that holds the sums of all values and of all counts.
struct vector_entry vector_total(const struct vector *vector);

// Whether each value is just its number of samples, so that showing both would say nothing.
bool vector_counts_samples(const struct vector *vector);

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

// Whether the number is an integer and fits a value; if so, sets `*integer`.
bool number_is_integer(long double number, int64_t *integer);
