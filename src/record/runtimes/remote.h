// Reads the memory of another process, without stopping it.
//
// Nothing that comes from there is trusted. The process runs on while it is read, so a structure
// may be half written or long freed, and a list may have a loop. Every read here has a size that
// the caller chose; callers must likewise bound every count and every walk.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum remote_state {
    REMOTE_READABLE, // as far as is known
    REMOTE_REFUSED,  // this user may not read it
    REMOTE_GONE,
};

// To start, set `pid` and zero the rest. Once it is refused or gone, reads fail at no cost.
struct remote {
    uint32_t pid;
    enum remote_state state;
};

// Returns how many bytes were read: fewer than `size` if the rest is not mapped.
size_t remote_read_some(struct remote *remote, uint64_t address, void *to, size_t size);

// These fail unless all of it can be read.
bool remote_read(struct remote *remote, uint64_t address, void *to, size_t size);
bool remote_read_word(struct remote *remote, uint64_t address, uint64_t *word);

// For a switch in a process that scorch itself started.
bool remote_write_byte(const struct remote *remote, uint64_t address, uint8_t byte);

// What a user who was refused can do about it.
const char *remote_remedy(void);
