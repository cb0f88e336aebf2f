// The clock that everything in a recording is timed by, the kernel's records included.
#pragma once

#include <stdint.h>
#include <time.h>

#define RECORDING_CLOCK CLOCK_MONOTONIC
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

static inline int64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(RECORDING_CLOCK, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}
