// A hash table of 32-bit ids, by open addressing. The keys stay in the caller's own array:
//
//     struct index_probe probe = index_probe(&index, hash_of(key));
//     for (uint32_t id; index_next(&index, &probe, &id);)
//         if (equal(items[id], key))
//             return id;
//     index_insert(&index, &probe, new_id);
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
