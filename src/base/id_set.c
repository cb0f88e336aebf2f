#include "base/id_set.h"

#include <stdlib.h>

#include "base/memory.h"

void id_set_init(struct id_set *set, size_t limit)
{
    set->block_count = limit / ID_BLOCK_SIZE + 1;
    set->blocks = NEW(struct id_block, set->block_count);
}

void id_set_deinit(struct id_set *set)
{
    free(set->blocks);
    *set = (struct id_set){0};
}

uint32_t id_set_number(struct id_set *set)
{
    uint32_t count = 0;
    for (size_t i = 0; i < set->block_count; i++) {
        set->blocks[i].earlier = count;
        count += count_bits(set->blocks[i].members);
    }
    return count;
}
