// Keeps binaries from one recording for the next, with all that has been read of them. The runs of
// an experiment then read each binary's symbols and DWARF once.
#pragma once

#include "symbols/binary.h"

// All zeros is empty.
struct binary_pool {
    VEC(struct pooled_binary) list; // the one that was given last comes last
};

// Tells a file, as it was at one time, from any other. No file has a stamp of zeros.
struct file_stamp {
    uint64_t place;    // a hash of its path
    uint64_t contents; // a hash of its build id, inode and time of change
};

struct file_stamp file_stamp_of(struct str path, struct str build_id, const struct stat *status);

// Takes over a binary, whose file had that stamp when it was opened.
void binary_pool_give(struct binary_pool *pool, struct binary *binary, struct file_stamp stamp);

// Gives up the binary that has the stamp, or returns NULL. Call binary_move before using it.
struct binary *binary_pool_take(struct binary_pool *pool, struct file_stamp stamp);

void binary_pool_deinit(struct binary_pool *pool);
