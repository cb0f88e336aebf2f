// What one recording leaves for the next in the same process. Setting these up takes longer than a
// short command runs.
#pragma once

#include "record/metrics/host.h"
#include "record/sampling/sampler.h"
#include "symbols/binary_pool.h"

// All zeros is empty.
struct recorder_reserve {
    struct binary_pool binaries;
    struct sampler sampler; // only its rings; close it before a fork, which doesn't copy them
    struct recent_text slab_caches;
};

static inline void recorder_reserve_deinit(struct recorder_reserve *reserve)
{
    binary_pool_deinit(&reserve->binaries);
    sampler_close(&reserve->sampler);
    buffer_deinit(&reserve->slab_caches.text);
}
