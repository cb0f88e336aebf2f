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

// Under AddressSanitizer a block is poisoned until it is handed out, or it would hide overruns.
#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define ARENA_POISONS
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(ARENA_POISONS)
#include <sanitizer/asan_interface.h>
enum { GAP = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP = 0 };
#endif

enum { FIRST_BLOCK = 4 << 10, MAX_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *previous;
    size_t size;
    _Alignas(max_align_t) char bytes[];
};

static void arena_add_block(struct arena *arena, size_t at_least)
{
    size_t size = arena->blocks ? MIN(arena->blocks->size * 2, (size_t)MAX_BLOCK) : FIRST_BLOCK;
    size = MAX(size, at_least);
    struct arena_block *block = memory_new(1, sizeof *block + size);
    block->previous = arena->blocks;
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    *arena = (struct arena){block, block->bytes, block->bytes + size};
}

void *arena_alloc(struct arena *arena, size_t count, size_t size, size_t align)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        memory_exhausted();
    if (!arena->next || bytes + align + GAP > (size_t)(arena->end - arena->next))
        arena_add_block(arena, bytes + align + GAP);
    char *start = arena->next + (-(uintptr_t)arena->next & (align - 1));
    arena->next = start + bytes + GAP;
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
    return start;
}

struct str arena_copy(struct arena *arena, struct str text)
{
    char *copy = arena_alloc(arena, text.len + 1, 1, 1);
    if (text.len)
        memcpy(copy, text.ptr, text.len);
    return (struct str){copy, text.len};
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}
