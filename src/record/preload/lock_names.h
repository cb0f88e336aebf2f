// Names a lock, and the function that waits for it or holds it.
#pragma once

#include "perf/decoder.h"

struct lock_user {
    uint32_t stack;       // without the locking functions of C++ or Rust on top
    uint32_t function;    // the name at its top, as a string of the profile
    bool is_in_rust_lock; // those functions were of a contended mutex or read-write lock
    uint8_t futex_offset; // how far into such a lock the word is that it waits on
};

// To start, set the first two and zero the rest.
struct lock_namer {
    struct decoder *decoder;
    struct profile *profile;
    struct intern_table stacks;
    VEC(struct lock_user) users; // by id in `stacks`
};

void lock_namer_deinit(struct lock_namer *namer);

// The variable's symbol, as in "table+0x28", or else its address. It is a string of the profile.
uint32_t lock_namer_lock(struct lock_namer *namer, uint32_t pid, uint64_t address);

// With `is_wake`, the stack is that of a futex's wake. If a function ended by jumping there, it is
// put back.
struct lock_user lock_namer_user(struct lock_namer *namer, uint32_t stack, bool is_wake);

// `stack` is that of a release, and `taker` is 0 or the return address with which the lock was
// taken, in a frame that is gone. If that function ended by jumping to the release, it is put back.
uint32_t lock_namer_add_taker(struct lock_namer *namer, uint32_t pid, uint32_t stack,
                              uint64_t taker);
