// A sorted list of address ranges, in which a binary search finds the one that holds an address.
// Symbols, segments and DWARF entries are all looked up this way. Ranges may nest.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct range {
    uint64_t start, end;
    uint64_t value; // the owner's, such as an index into its own array
};

// Sort it with VEC_SORT_BY_KEY before looking anything up.
typedef VEC(struct range) range_list;

static inline bool range_holds(const struct range *range, uint64_t address)
{
    return range->start <= address && address < range->end;
}

// Of the ranges that hold `address`, returns the one that starts last, or NULL.
static inline struct range *ranges_find(const range_list *ranges, uint64_t address)
{
    enum { MAX_NESTED = 16 }; // ranges seldom nest, so an outer one is sought only this far back
    size_t count = VEC_COUNT_UP_TO(ranges, address);
    for (size_t back = 1; back <= MIN(count, (size_t)MAX_NESTED); back++)
        if (address < ranges->items[count - back].end)
            return &ranges->items[count - back];
    return NULL;
}
