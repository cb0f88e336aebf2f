// The clock of a recording. Samples, ticks and the command's start and end are all timed by it, and
// the kernel is asked to stamp its records with it, so that any two of those times can be compared.
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/kernel_clock.h"
#include "base/number.h"

#define RECORDING_CLOCK CLOCK_MONOTONIC

static inline int64_t clock_now_ns(void)
{
    return kernel_clock_ns();
}
