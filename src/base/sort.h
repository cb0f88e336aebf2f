// Sorting and searching by a number, without a call for each comparison.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Sorts structs whose first member is a uint64_t, by that member. Equal keys keep their order.
// Input that is a few sorted runs takes a few passes.
void sort_by_key(void *items, size_t count, size_t item_size);

#define VEC_SORT_BY_KEY(vec) sort_by_key((vec)->items, (vec)->len, sizeof *(vec)->items)

// How many of such sorted structs have a key of at most `key`.
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
                                      uint64_t key)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define VEC_COUNT_UP_TO(vec, key) \
    count_keys_up_to((vec)->items, (vec)->len, sizeof *(vec)->items, key)
