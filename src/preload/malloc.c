// Wraps the C library's allocator, or the one that the program brings in a shared library.

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/heap.h"

static void free_at_start(void *block);

// clang-format off
#define REAL_FUNCTIONS(X) \
    X(calloc) X(realloc) X(memalign) X(posix_memalign) X(aligned_alloc) X(valloc) X(pvalloc) \
    X(malloc) X(free)
#define DECLARE(name) __typeof__(name) *name;
#define FIND(name) real.name = preload_find_next(#name);
static struct { REAL_FUNCTIONS(DECLARE) } real = {.free = free_at_start};
// clang-format on

// Returns false to a call from within dlsym, which has a way to do without memory. A thread's first
// allocation is always drawn, so only that path needs to ask.
static bool find_real_functions(void)
{
    static THREAD_LOCAL bool is_searching;
    if (real.free != free_at_start)
        return true;
    if (is_searching)
        return false;
    is_searching = true;
    REAL_FUNCTIONS(FIND)
    is_searching = false;
    return true;
}

__attribute__((constructor)) static void start(void)
{
    find_real_functions();
}

static void free_at_start(void *block)
{
    if (find_real_functions())
        real.free(block);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

// The rare case is a function of its own, so that the usual one needs no frame.
#define ALLOCATOR(name, parameters, arguments, size)                                  \
    __attribute__((noinline)) static void *sample_##name parameters                   \
    {                                                                                 \
        return find_real_functions() ? heap_sample(real.name arguments, size) : NULL; \
    }                                                                                 \
    EXPORTED void *name parameters                                                    \
    {                                                                                 \
        return heap_skips(size) ? real.name arguments : sample_##name arguments;      \
    }

// clang-format off
ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), count * size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), size)
// clang-format on

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    int cause = find_real_functions() ? real.posix_memalign(block, alignment, size) : ENOMEM;
    if (!cause)
        heap_count(*block, size);
    return cause;
}

static void *call_realloc(void *context, void *block, size_t size)
{
    return real.realloc(block, size);
}

// As in heaptrack, this frees one block and allocates another, even if nothing moves.
EXPORTED void *realloc(void *block, size_t size)
{
    if (!find_real_functions())
        return NULL;
    return heap_count(heap_may_follow(block) ? heap_resize(call_realloc, NULL, block, size)
                                             : real.realloc(block, size),
                      size);
}

__attribute__((noinline)) static void free_followed(void *block)
{
    heap_release(block);
    real.free(block);
}

EXPORTED void free(void *block)
{
    if (heap_may_follow(block))
        free_followed(block);
    else
        real.free(block);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// C23 allows these to ignore what they are told. glibc's reallocarray calls realloc by itself.
EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size)
{
    free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    free(block);
}
