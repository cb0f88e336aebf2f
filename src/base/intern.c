#include "base/intern.h"

#include "base/hash.h"

static uint32_t intern_search(const struct intern_table *table, struct str bytes,
                              struct index_probe *probe)
{
    if (!bytes.len)
        return 0;
    *probe = index_probe(&table->index, hash_bytes(bytes.ptr, bytes.len));
    for (uint32_t id; index_next(&table->index, probe, &id);)
        if (str_equal(intern_get(table, id), bytes))
            return id;
    return NO_ID;
}

uint32_t intern_find(const struct intern_table *table, struct str bytes)
{
    struct index_probe probe;
    return intern_search(table, bytes, &probe);
}

uint32_t intern_add(struct intern_table *table, struct str bytes)
{
    struct index_probe probe;
    uint32_t id = intern_search(table, bytes, &probe);
    if (id != NO_ID)
        return id;
    char *copy = arena_alloc(&table->arena, bytes.len + 1, 1, _Alignof(int64_t));
    memcpy(copy, bytes.ptr, bytes.len);
    VEC_PUSH(&table->list, {copy, bytes.len});
    index_insert(&table->index, &probe, table->list.len);
    return (uint32_t)table->list.len;
}

void intern_deinit(struct intern_table *table)
{
    VEC_FREE(&table->list);
    index_deinit(&table->index);
    arena_deinit(&table->arena);
}
