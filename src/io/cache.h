// A cache on disk, for what is slow to get from a binary and the same each time.
//
// Its folder is $SCORCH_CACHE_DIR, or "scorch" in the user's folder for caches. Only its owner can
// read an entry. Nothing depends on the cache: an entry that is missing, damaged or can't be
// written only costs time, so these functions report no errors. Any thread may call them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/str.h"

struct cache_key {
    struct str build_id; // in hexadecimal; without one, nothing is cached
    uint64_t variety;    // a hash of all else that decides the contents
};

// Maps an entry's contents, which stay readable even if it is removed. They are empty if there is
// no sound entry.
struct str cache_map(struct cache_key key);
void cache_unmap(struct str contents);

// Adds an entry, and removes those that were used longest ago if it needs their room.
void cache_add(struct cache_key key, struct str contents);

// A number that differs each time that the machine starts, or 0 if it is unknown.
uint64_t boot_number(void);
