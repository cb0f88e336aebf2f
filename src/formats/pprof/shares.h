// How the breakdown extension divides a sample's value among events that state none.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The shares add up to `total`: the first events get what is left over, one each.
static inline int64_t equal_share(int64_t total, size_t count, size_t event)
{
    int64_t rest = total % (int64_t)count;
    return total / (int64_t)count + ((int64_t)event < rest) - ((int64_t)event < -rest);
}
