// Sorting by a number, without a call for each comparison.
#pragma once

#include <stddef.h>

// Sorts structs whose first member is a uint64_t, by that member. Equal keys keep their order.
// Input that is a few sorted runs takes a few passes.
void sort_by_key(void *items, size_t count, size_t item_size);

#define VEC_SORT_BY_KEY(vec) sort_by_key((vec)->items, (vec)->len, sizeof *(vec)->items)
