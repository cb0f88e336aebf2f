// An index that is filled only when a search needs it.
//
// Each key has a part that is a small id, such as a stack. A key whose part was never added needs
// no search, so an input that doesn't repeat itself costs no hashing at all.
#pragma once

#include "base/index.h"
#include "base/vec.h"

// All zeros is empty.
struct lazy_index {
    struct index index;
    number_list parts;              // a bit for each that was added
    VEC(struct index_slot) waiting; // to be put in `index`
};

void lazy_index_add(struct lazy_index *lazy, uint32_t part, uint64_t hash, size_t id);
void lazy_index_catch_up(struct lazy_index *lazy);

// Returns whether a key with this part may be there. If so, `index` is ready to be searched.
static inline bool lazy_index_prepare(struct lazy_index *lazy, uint32_t part)
{
    if (part / 64 >= lazy->parts.len || !(lazy->parts.items[part / 64] >> part % 64 & 1))
        return false;
    if (lazy->waiting.len)
        lazy_index_catch_up(lazy);
    return true;
}

void lazy_index_deinit(struct lazy_index *lazy);
