// Repeats its work for a set time, as a benchmark does. PARSE_COST plants a regression.
// Usage: timed FORMAT, which is given the operations a second.
#include <stdio.h>

#include "spin.h"

#ifndef PARSE_COST
#define PARSE_COST 1
#endif

enum { LENGTH_US = 100000, STEPS = 100000 };

INLINE void work(long steps)
{
    for (long i = 0; i < steps; i++)
        __asm__ volatile("nop");
}

KEEP void parse(void)
{
    work(PARSE_COST * STEPS);
}

KEEP void render(void)
{
    work(STEPS + 1); // or the compiler would merge the two
}

int main(int argc, char **argv)
{
    long count = 0, start_us = thread_time_us(), now_us;
    for (; (now_us = thread_time_us()) - start_us < LENGTH_US; count++) {
        parse();
        render();
    }
    printf(argv[1], 1e6 * (double)count / (double)(now_us - start_us));
    return 0;
}
