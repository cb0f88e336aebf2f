// The metrics of a profile of allocations, whether scorch sampled them or heaptrack traced them.
#pragma once

#include "base/str.h"
#include "profile/tables.h"

// The system series of live memory is filed under this.
#define COLLECTOR_HEAP "heap"

// The start of a key, which the name of a sampled metric follows. Its value is the variance of the
// metric's total, divided by that total: the weight of equal samples that would be as uncertain.
#define META_SAMPLE_WEIGHT "sample-weight:"

// 1 if the recording lacks some allocations or locks, as of a program that couldn't be seen into.
#define META_UNSEEN "some-unseen"

enum heap_metric { HEAP_ALLOCATED, HEAP_ALLOCATIONS, HEAP_PEAK, HEAP_LEAKED, HEAP_METRIC_COUNT };

static const struct {
    const char *name, *unit;
} heap_metrics[HEAP_METRIC_COUNT] = {
    [HEAP_ALLOCATED] = {"allocated", UNIT_BYTES},
    [HEAP_ALLOCATIONS] = {"allocations", UNIT_COUNT},
    [HEAP_PEAK] = {"peak", UNIT_BYTES},     // live when the total was highest
    [HEAP_LEAKED] = {"leaked", UNIT_BYTES}, // live when its process or the recording ended
};

// Returns HEAP_METRIC_COUNT if it is none of them.
static inline enum heap_metric heap_metric_named(struct str name)
{
    enum heap_metric metric = 0;
    while (metric < HEAP_METRIC_COUNT && !str_is(name, heap_metrics[metric].name))
        metric++;
    return metric;
}
