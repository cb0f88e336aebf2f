// Failures as values. NULL means success; whoever gets an error returns it or frees it.
#pragma once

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

// Puts "where: " before the message and returns `err`. NULL stays NULL, so it can wrap any call.
MUST_CHECK struct error *error_at(const char *where, struct error *err);

void error_free(struct error *err);

#define TRY(call)                       \
    do {                                \
        struct error *failed_ = (call); \
        if (failed_)                    \
            return failed_;             \
    } while (0)
