// Memory that is freed all at once. Its pointers stay valid until arena_deinit.
#pragma once

#include <stddef.h>

#include "base/str.h"

// All zeros is empty. Threads share no arena.
struct arena {
    struct arena_block *blocks;
    char *next, *end;
};

// Returns `count` zeroed objects, never NULL. Checks the product for overflow.
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size,
                                                   size_t align);
#define ARENA_NEW(arena, T, count) ((T *)arena_alloc(arena, count, sizeof(T), _Alignof(T)))

// The copy is followed by a NUL.
struct str arena_copy(struct arena *arena, struct str text);

void arena_deinit(struct arena *arena);
