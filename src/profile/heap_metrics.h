// The metrics of a profile of allocations, whether scorch sampled them or heaptrack traced them.
#pragma once

#include "profile/tables.h"

// The system series of live memory is filed under this.
#define COLLECTOR_HEAP "heap"

enum heap_metric { HEAP_ALLOCATED, HEAP_ALLOCATIONS, HEAP_PEAK, HEAP_LEAKED, HEAP_METRIC_COUNT };

static const struct {
    const char *name, *unit;
} heap_metrics[HEAP_METRIC_COUNT] = {
    [HEAP_ALLOCATED] = {"allocated", UNIT_BYTES},
    [HEAP_ALLOCATIONS] = {"allocations", UNIT_COUNT},
    [HEAP_PEAK] = {"peak", UNIT_BYTES},     // live when the total was highest
    [HEAP_LEAKED] = {"leaked", UNIT_BYTES}, // live when its process or the recording ended
};
