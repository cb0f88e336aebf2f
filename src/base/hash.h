// Hashes of bytes (XXH3, the same on every machine) and of integers.
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t size);

// For keys that are already numbers. Every bit of the result depends on every bit of `key`.
static inline uint64_t hash_integer(uint64_t key)
{
    __uint128_t product = (__uint128_t)(key ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t hash_pair(uint32_t first, uint32_t second)
{
    return hash_integer((uint64_t)first << 32 | second);
}
