// Heap allocation, and arenas.
//
// Allocation never returns NULL: when memory runs out, one handler ends the program. A parser must
// therefore check each count from a file against the bytes that are left before it allocates for
// it. Heap memory is released with free(), or by AUTO_FREE at the end of a scope.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/compiler.h"
#include "base/str.h"

// Sets what happens when memory runs out. The handler must not return; the default aborts.
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);

// Both check the product for overflow. New memory is zeroed; a resize leaves what it adds unset.
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
#define NEW(T, count) ((T *)memory_new(count, sizeof(T)))

char *memory_printf(const char *format, ...) PRINTF_LIKE(1);
char *memory_vprintf(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

// Frees the pointer that `variable` points to; for AUTO_FREE.
void memory_free_variable(void *variable);
#define AUTO_FREE CLEANUP(memory_free_variable)

// An arena hands out memory that is all freed at once, by arena_deinit. A zeroed arena is empty.
// Threads must not share one.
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
