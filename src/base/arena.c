#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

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

enum { FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *previous;
    size_t size;
    _Alignas(max_align_t) char bytes[];
};

static void arena_add_block(struct arena *arena, size_t at_least)
{
    size_t size = arena->blocks ? MIN(arena->blocks->size * 2, (size_t)LARGEST_BLOCK) : FIRST_BLOCK;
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
