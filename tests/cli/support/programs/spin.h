// Burns a known amount of CPU time, so that a profile's shares are known.
#pragma once

#include <time.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

// After a call, this stops the compiler from making it a jump.
#define STAY() __asm__ volatile("")

INLINE long thread_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

INLINE void spin(long time_ms)
{
    for (long end_us = thread_time_us() + time_ms * 1000; thread_time_us() < end_us;) {
        for (int i = 0; i < 300000; i++) {
            __asm__ volatile("nop"); // the hot line
        }
    }
}
