// Heap allocation that never returns NULL. Release its memory with free().
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/compiler.h"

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
