// The clock with which the kernel stamps perf records that ask for CLOCK_MONOTONIC.
//
// A time namespace, such as that of a restored container, shifts what clock_gettime returns but not
// those stamps. So a time that is compared with a record's must come from here.
#pragma once

#include <stdint.h>
#include <time.h>

int64_t kernel_clock_ns(void);

// What that adds to CLOCK_MONOTONIC as this process sees it.
int64_t kernel_clock_shift_ns(void);

// Any clock, as this process sees it.
int64_t clock_read_ns(clockid_t clock);
