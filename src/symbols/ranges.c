#include "symbols/ranges.h"

#include "base/vec.h"

// Ranges seldom nest, so an outer one is looked for only this far back.
enum { MAX_NESTED = 16 };

struct range *ranges_find(const range_list *ranges, uint64_t address)
{
    size_t count = VEC_COUNT_UP_TO(ranges, address);
    for (size_t back = 1; back <= MIN(count, (size_t)MAX_NESTED); back++)
        if (address < ranges->items[count - back].end)
            return &ranges->items[count - back];
    return NULL;
}
