#include "base/index.h"

#include <stdlib.h>

#include "base/memory.h"

static void index_place(struct index *index, struct index_slot slot)
{
    uint32_t at = slot.hash & index->mask;
    while (index->slots[at].id_plus_one)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

static void index_grow(struct index *index)
{
    size_t old_size = index->slots ? (size_t)index->mask + 1 : 0;
    size_t size = old_size ? old_size * 2 : 16;
    if (size - 1 > UINT32_MAX)
        memory_exhausted();
    AUTO_FREE struct index_slot *old = index->slots;
    index->slots = NEW(struct index_slot, size);
    index->mask = (uint32_t)(size - 1);
    for (size_t i = 0; i < old_size; i++)
        if (old[i].id_plus_one)
            index_place(index, old[i]);
}

void index_insert(struct index *index, const struct index_probe *probe, size_t id)
{
    if (id >= UINT32_MAX)
        memory_exhausted();
    if (!index->slots || index->count >= index->mask / 4 * 3)
        index_grow(index);
    index_place(index, (struct index_slot){probe->hash, (uint32_t)id + 1});
    index->count++;
}

void index_deinit(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}
