// Seeded random numbers, so that the same runs always give the same verdict.
#pragma once

#include <stdint.h>

// The generator of Steele, Lea and Flood (OOPSLA 2014). Any value will do as the first state.
static inline uint64_t splitmix64(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}
