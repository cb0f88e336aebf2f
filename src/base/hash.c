#include "base/hash.h"
#include "base/memory.h"

#define XXH_INLINE_ALL
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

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
    // Unlike NEW, this writes first. A new page that is read before it is written faults twice.
    index->slots = memory_resize(NULL, size, sizeof *old);
    memset(index->slots, 0, size * sizeof *old);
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

void lazy_index_add(struct lazy_index *lazy, uint32_t part, uint64_t hash, size_t id)
{
    if (id >= UINT32_MAX)
        memory_exhausted();
    if (part / 64 >= lazy->parts.len)
        VEC_RESIZE(&lazy->parts, MAX(2 * lazy->parts.len, (size_t)part / 64 + 1), 0);
    lazy->parts.items[part / 64] |= UINT64_C(1) << part % 64;
    VEC_PUSH(&lazy->waiting, {(uint32_t)hash, (uint32_t)id + 1});
}

void lazy_index_catch_up(struct lazy_index *lazy)
{
    enum { LOOK_AHEAD = 8 };
    const struct index_slot *slots = lazy->waiting.items;
    for (size_t i = 0; i < lazy->waiting.len; i++) {
        if (i + LOOK_AHEAD < lazy->waiting.len)
            index_prefetch(&lazy->index, slots[i + LOOK_AHEAD].hash);
        struct index_probe probe = index_probe(&lazy->index, slots[i].hash);
        index_insert(&lazy->index, &probe, slots[i].id_plus_one - 1);
    }
    lazy->waiting.len = 0;
}

void lazy_index_deinit(struct lazy_index *lazy)
{
    index_deinit(&lazy->index);
    VEC_FREE(&lazy->parts);
    VEC_FREE(&lazy->waiting);
}
