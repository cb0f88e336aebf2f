#include "symbols/ranges.h"

// Ranges seldom nest, so an outer one is looked for only this far back.
enum { MOST_NESTED = 16 };

size_t ranges_count_up_to(const range_list *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct range *ranges_find(const range_list *ranges, uint64_t address)
{
    size_t count = ranges_count_up_to(ranges, address);
    for (size_t back = 1; back <= MIN(count, (size_t)MOST_NESTED); back++)
        if (address < ranges->items[count - back].end)
            return &ranges->items[count - back];
    return NULL;
}
