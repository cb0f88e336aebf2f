#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// From this size on, page faults cost more than filling the pages does.
enum { HUGE_PAGES_FROM = 4 << 20, HUGE_PAGE = 2 << 20, MALLOC_OVERHEAD = 32 };

static void (*exhaustion_handler)(void) = abort;

void memory_on_exhaustion(void (*handler)(void))
{
    exhaustion_handler = handler;
}

_Noreturn void memory_exhausted(void)
{
    exhaustion_handler();
    abort();
}

static size_t size_of_array(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        memory_exhausted();
    // The kernel aligns a mapping to huge pages only if its size is a multiple of them.
    if (bytes >= HUGE_PAGES_FROM && bytes < PTRDIFF_MAX)
        return ((bytes + MALLOC_OVERHEAD - 1) | (HUGE_PAGE - 1)) + 1 - MALLOC_OVERHEAD;
    return bytes ? bytes : 1;
}

static void *block_checked(void *block, size_t bytes)
{
    if (!block)
        memory_exhausted();
    if (bytes >= HUGE_PAGES_FROM) {
        // Whole pages only: advice for part of a mapping would split it, and stop mremap.
        size_t before = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - before, before + bytes + sizeof(size_t), MADV_HUGEPAGE);
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    size_t bytes = size_of_array(count, size);
    return block_checked(calloc(1, bytes), bytes);
}

void *memory_resize(void *block, size_t count, size_t size)
{
    size_t bytes = size_of_array(count, size);
    return block_checked(realloc(block, bytes), bytes);
}

char *memory_vprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *memory_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vprintf(format, arguments);
    va_end(arguments);
    return text;
}

void memory_free_variable(void *variable)
{
    void *block;
    memcpy(&block, variable, sizeof block);
    free(block);
}
