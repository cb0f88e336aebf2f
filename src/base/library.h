// Loads a shared library that few commands need, so that the others start without it.
#pragma once

#include <stddef.h>

#include "base/error.h"

struct library_function {
    const char *name;
    void *pointer; // to the function pointer that is to be set
};

// `advice` tells the user how to get a library that is missing.
MUST_CHECK struct error *library_load(const char *file, const char *advice,
                                      const struct library_function *functions, size_t count);
