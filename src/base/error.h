// Failures as values. NULL means success; whoever gets an error returns it or frees it.
#pragma once

#include <stdint.h>

#include "base/compiler.h"

enum error_kind { ERROR_SYSTEM, ERROR_BAD_INPUT, ERROR_USAGE };

struct error {
    enum error_kind kind;
    int code;      // errno, where a system call failed
    char *message; // one line, lower case, no full stop
};

MUST_CHECK __attribute__((returns_nonnull)) struct error *error_new(enum error_kind kind,
                                                                    const char *format, ...)
    PRINTF_LIKE(2);

// The message is followed by ": " and the description of the current errno.
MUST_CHECK __attribute__((returns_nonnull)) struct error *error_from_errno(const char *format, ...)
    PRINTF_LIKE(1);

// clang 14's analyzer ignores returns_nonnull, and would follow each failure as a success too.
#ifdef __clang_analyzer__
#define NEVER_NULL(call) ((call) ?: (__builtin_unreachable(), (struct error *)0))
#define error_new(...) NEVER_NULL(error_new(__VA_ARGS__))
#define error_from_errno(...) NEVER_NULL(error_from_errno(__VA_ARGS__))
#endif

// Puts "where: " before the message and returns `err`. NULL stays NULL, so it can wrap any call.
MUST_CHECK struct error *error_at(const char *where, struct error *err);

// As error_at, with a place such as "line 12" or "byte 812".
MUST_CHECK struct error *error_at_place(const char *unit, uint64_t number, struct error *err);

void error_free(struct error *err);

#define TRY(call)                       \
    do {                                \
        struct error *failed_ = (call); \
        if (failed_)                    \
            return failed_;             \
    } while (0)
