// Seeded noise for simulations. A test sets `draws` to its seed.
#pragma once

#include <math.h>

#include "stats/random.h"

static uint64_t draws;

static inline double uniform(void)
{
    return ((double)(splitmix64(&draws) >> 11) + 0.5) / 0x1p53;
}

static inline double normal(void)
{
    double radius = sqrt(-2 * log(uniform()));
    return radius * cos(2 * M_PI * uniform());
}
