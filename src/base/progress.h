// How far long work has come. Any thread may add to it; cli/ watches it and draws it.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct progress {
    _Atomic uint64_t done_bytes;
    _Atomic uint64_t total_bytes; // 0 if unknown
};

// `progress` may be NULL.
static inline void progress_add(struct progress *progress, uint64_t bytes)
{
    if (progress)
        atomic_fetch_add_explicit(&progress->done_bytes, bytes, memory_order_relaxed);
}
