// What the user should hear of although the work went on. Only cli/ prints it.
#pragma once

#include "base/compiler.h"
#include "base/vec.h"

enum warning_kind {
    WARNING_LOSS,  // something was skipped, lost or cut short: an error under --strict
    WARNING_DOUBT, // all was read, but the result may mislead
    WARNING_NOTE,  // a choice was made for the user, or the result needs care
};

struct warning {
    enum warning_kind kind;
    char *message; // worded like an error's
};

// All zeros is empty. One thread at a time.
struct warnings {
    VEC(struct warning) list;
};

void warnings_add(struct warnings *warnings, enum warning_kind kind, const char *format, ...)
    PRINTF_LIKE(3);

// Empties `from` into `warnings`, putting "where: " before each message unless it is NULL.
void warnings_move(struct warnings *warnings, const char *where, struct warnings *from);

void warnings_deinit(struct warnings *warnings);
