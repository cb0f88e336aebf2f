#include "base/lazy_index.h"

#include "base/memory.h"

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
