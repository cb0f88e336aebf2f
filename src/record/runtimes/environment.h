// The environment variables that a command will start with: scorch's own, with some changed.
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

// All zeros is scorch's own environment.
struct environment {
    VEC(char *) entries; // "NAME=value", and then NULL; empty until something is set
};

// Returns NULL if it is not set. The text lasts until the variable is next set.
const char *environment_get(const struct environment *environment, const char *name);

void environment_set(struct environment *environment, const char *name, const char *value);

// As execve takes them.
char **environment_entries(const struct environment *environment);

void environment_deinit(struct environment *environment);

// Adds to `value` what a variable was when another process started, if it was set. Returns false if
// the process is gone, or may not be read.
bool environment_read(uint32_t pid, const char *name, struct buffer *value);
