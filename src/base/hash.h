// Hash functions, and the hash table that is built on them.
//
// A `struct index` maps hashes to 32-bit ids, by open addressing with linear probing. It stores no
// keys. They stay in the caller's own array, and the caller compares them:
//
//     struct index_probe probe = index_probe(&index, hash_of(key));
//     for (uint32_t id; index_next(&index, &probe, &id);)
//         if (equal(items[id], key))
//             return id;
//     index_insert(&index, &probe, new_id);
#pragma once

#include "base/vec.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// XXH3, which gives the same result on every machine.
uint64_t hash_bytes(const void *bytes, size_t size);

// For keys that are already numbers. Every bit of the result depends on every bit of `key`.
static inline uint64_t hash_integer(uint64_t key)
{
    __uint128_t product = (__uint128_t)(key ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t hash_pair(uint32_t first, uint32_t second)
{
    return hash_integer((uint64_t)first << 32 | second);
}

struct index_slot {
    uint32_t hash;
    uint32_t id_plus_one; // 0 in an empty slot
};

// All zeros is empty. Threads may look up at the same time while none inserts.
struct index {
    struct index_slot *slots;
    uint32_t mask, count;
};

struct index_probe {
    uint32_t hash, at;
};

static inline struct index_probe index_probe(const struct index *index, uint64_t hash)
{
    return (struct index_probe){(uint32_t)hash, (uint32_t)hash & index->mask};
}

static inline void index_prefetch(const struct index *index, uint64_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & index->mask]);
}

// Gives the next id that was stored with the probe's hash.
static inline bool index_next(const struct index *index, struct index_probe *probe, uint32_t *id)
{
    if (!index->slots)
        return false;
    for (;;) {
        struct index_slot slot = index->slots[probe->at];
        if (!slot.id_plus_one)
            return false;
        probe->at = (probe->at + 1) & index->mask;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
}

// Stores `id` under the probe's hash. An id that doesn't fit 32 bits counts as lack of memory.
void index_insert(struct index *index, const struct index_probe *probe, size_t id);

void index_deinit(struct index *index);

// An index that is filled only when a search needs it.
//
// Each key has a part that is a small id, such as a stack. A key whose part was never added can't
// be in the index, so an input that doesn't repeat itself never fills it. A zeroed one is empty.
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
