// Samples a program's allocations, and follows the sampled blocks until they are freed.
//
// Blocks fall into classes by size, a class for each power of two, and each class is sampled by
// itself. So a flood of one size leaves the others sampled finely. There are two stages:
//
// 1. A thread's bytes of a class are cut into *strides*, and one byte of each is drawn at random.
//    The block that holds it stands for the whole stride. That is unbiased for any size and rhythm,
//    and between draws an allocation costs only a subtraction.
// 2. If draws come too fast, strides grow, and beyond that a random share of the draws is kept,
//    each with a larger weight. All recorded processes share one limit on the rate.
//
// A class's draws form two *streams*, each with its own rate: those at addresses that were drawn
// lately, and the rest. Short-lived blocks keep coming back at the same addresses, and a growing
// heap doesn't, so growth is sampled finely even after a flood of the same size.
//
// Large blocks that come seldom are all sampled, and so are exact.
#pragma once

#include <stddef.h>

#include "preload/preload.h"

#pragma GCC visibility push(hidden)

enum { HEAP_BUCKET_BITS = 16 };

// By class: how many bytes it is to the next drawn one.
extern THREAD_LOCAL uint64_t heap_bytes_left[HEAP_CLASS_COUNT];

// By bucket of the table of sampled blocks: a bit for each place that is taken.
extern uint16_t heap_places_taken[1 << HEAP_BUCKET_BITS];

static inline size_t heap_class_of(uint64_t charge)
{
    return 63 ^ (size_t)__builtin_clzll(charge);
}

// Counts an allocation, unless it is drawn. Then it returns false, and the block, once it has been
// allocated, must be passed to heap_sample.
static inline bool heap_skips(size_t size)
{
    uint64_t charge = heap_charge_of(size);
    uint64_t *left = &heap_bytes_left[heap_class_of(charge)];
    if (__builtin_expect(charge >= *left, false))
        return false;
    *left -= charge;
    return true;
}

// Returns `block`, which may be NULL.
void *heap_sample(void *block, size_t size);

static inline void *heap_count(void *block, size_t size)
{
    return heap_skips(size) ? block : heap_sample(block, size);
}

// Every free looks at its bucket, so blocks that are near each other share a line of the cache.
static inline size_t heap_bucket_of(const void *block)
{
    return (uint16_t)((uintptr_t)block >> 5 ^ (uintptr_t)block >> (5 + HEAP_BUCKET_BITS));
}

static inline bool heap_may_follow(const void *block)
{
    return __builtin_expect(
        __atomic_load_n(&heap_places_taken[heap_bucket_of(block)], __ATOMIC_RELAXED), false);
}

// Comes before a block is freed, as another thread may then be given its address.
void heap_release(const void *block);

// Calls a function like realloc, of a block that may be followed. The new block is not counted.
void *heap_resize(void *(*resize)(void *context, void *block, size_t size), void *context,
                  void *block, size_t size);

#pragma GCC visibility pop
