// Failures as values.
//
// A function that can fail returns a `struct error *`, and NULL means success. Whoever receives an
// error either returns it or frees it. The function that finds the fault says what is wrong, and
// its callers add where: "a.mojo: byte 812: record is cut short".
//
// Most errors are only ever printed, and have no particular kind. Where a caller must act on the
// cause, the error is marked with error_as, and the caller asks error_is.
//
// No message below cli/ spells out a command-line option. It gets the name from base/setting.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

enum error_kind {
    ERROR_OTHER,
    ERROR_CUT_SHORT,      // the input ends early, so what came before may still be of use
    ERROR_LIMIT,          // the input passes one of the context's limits
    ERROR_NO_SAMPLES,     // a profile is valid, but holds no samples
    ERROR_CANNOT_START,   // a command could not be started
    ERROR_COMMAND_FAILED, // a command ran, and ended with a signal or a status other than 0
    ERROR_INTERRUPTED,    // the user stopped the work with a signal
};

struct error {
    enum error_kind kind;
    int code;      // errno, where a system call failed
    char *message; // one line, lower case, no full stop
};

MUST_CHECK __attribute__((returns_nonnull)) struct error *error_new(const char *format, ...)
    PRINTF_LIKE(1);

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

// Gives `err` a kind and returns it. NULL stays NULL.
MUST_CHECK static inline struct error *error_as(enum error_kind kind, struct error *err)
{
    if (err)
        err->kind = kind;
    return err;
}

static inline bool error_is(const struct error *err, enum error_kind kind)
{
    return err && err->kind == kind;
}

void error_free(struct error *err);

#define TRY(call)                       \
    do {                                \
        struct error *failed_ = (call); \
        if (failed_)                    \
            return failed_;             \
    } while (0)
