// A bit set of ids that can also tell each member's rank: how many members are lower.
//
// It takes two bits for each possible id. An array that is indexed by rank can then replace a
// mostly empty array that is indexed by id. Add all members, call id_set_number, and then ask.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

enum { ID_BLOCK_SIZE = 64 };

struct id_block {
    uint64_t members;
    uint32_t earlier; // the number of members in the blocks before
};

// All zeros is safe to deinit.
struct id_set {
    struct id_block *blocks;
    size_t block_count;
};

void id_set_init(struct id_set *set, size_t limit);
void id_set_deinit(struct id_set *set);

static inline void id_set_add(struct id_set *set, uint32_t id)
{
    set->blocks[id / ID_BLOCK_SIZE].members |= UINT64_C(1) << id % ID_BLOCK_SIZE;
}

static inline bool id_set_has(const struct id_set *set, uint32_t id)
{
    return set->blocks[id / ID_BLOCK_SIZE].members >> id % ID_BLOCK_SIZE & 1;
}

// Numbers the members, once all are added, and returns how many there are.
uint32_t id_set_number(struct id_set *set);

// How many members are lower than `id`, as of id_set_number.
static inline uint32_t id_set_rank(const struct id_set *set, uint32_t id)
{
    const struct id_block *block = &set->blocks[id / ID_BLOCK_SIZE];
    uint64_t lower = block->members & ((UINT64_C(1) << id % ID_BLOCK_SIZE) - 1);
    return block->earlier + count_bits(lower);
}
