// Wraps CPython's allocator of small objects, which takes its memory from the kernel and not from
// malloc. This uses the hooks of PEP 445, as tracemalloc does, so the allocator stays the same.

#include "preload/heap.h"

enum { LARGEST_SMALL_OBJECT = 512 }; // larger ones, and empty ones, are passed on to malloc

// PyMemAllocatorDomain and PyMemAllocatorEx, as they have been since 3.5.
enum domain { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECTS, DOMAIN_COUNT };

struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

__attribute__((weak)) void PyMem_GetAllocator(enum domain domain, struct allocator *allocator);
__attribute__((weak)) void PyMem_SetAllocator(enum domain domain, struct allocator *allocator);
__attribute__((weak)) void _Py_MergeZeroLocalRefcount(void); // only without the GIL

static struct allocator originals[DOMAIN_COUNT];

static bool is_small(size_t size)
{
    return size - 1 < LARGEST_SMALL_OBJECT;
}

__attribute__((noinline)) static void *sample_malloc(const struct allocator *real, size_t size)
{
    return heap_sample(real->malloc(real->context, size), size);
}

static void *object_malloc(void *context, size_t size)
{
    const struct allocator *real = context;
    return !is_small(size) || heap_skips(size) ? real->malloc(real->context, size)
                                               : sample_malloc(real, size);
}

static void *object_calloc(void *context, size_t count, size_t size)
{
    const struct allocator *real = context;
    void *block = real->calloc(real->context, count, size);
    return is_small(count * size) ? heap_count(block, count * size) : block;
}

static void *object_realloc(void *context, void *block, size_t size)
{
    const struct allocator *real = context;
    block = heap_may_follow(block) ? heap_resize(real->realloc, real->context, block, size)
                                   : real->realloc(real->context, block, size);
    return is_small(size) ? heap_count(block, size) : block;
}

__attribute__((noinline)) static void free_followed(const struct allocator *real, void *block)
{
    heap_release(block);
    real->free(real->context, block);
}

static void object_free(void *context, void *block)
{
    const struct allocator *real = context;
    if (heap_may_follow(block))
        free_followed(real, block);
    else
        real->free(real->context, block);
}

__attribute__((constructor)) static void start(void)
{
    if (!preload_pauses() || !PyMem_GetAllocator || !PyMem_SetAllocator ||
        _Py_MergeZeroLocalRefcount)
        return;
    for (enum domain domain = DOMAIN_RAW; domain < DOMAIN_COUNT; domain++) {
        PyMem_GetAllocator(domain, &originals[domain]);
        if (originals[domain].malloc != originals[DOMAIN_RAW].malloc)
            PyMem_SetAllocator(domain,
                               &(struct allocator){&originals[domain], object_malloc, object_calloc,
                                                   object_realloc, object_free});
    }
}
