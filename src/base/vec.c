#include "base/vec.h"

#include <string.h>

#include "base/memory.h"

void *vec_grow(void *items, size_t *cap, size_t needed, size_t item_size)
{
    size_t doubled = MAX(*cap * 2, (size_t)8);
    *cap = MAX(doubled, needed);
    return memory_resize(items, *cap, item_size);
}

void *vec_resize(void *items, size_t *len, size_t *cap, size_t needed, size_t item_size, int fill)
{
    if (needed > *cap || !items)
        items = vec_grow(items, cap, needed, item_size);
    if (needed > *len)
        memset((char *)items + *len * item_size, fill, (needed - *len) * item_size);
    *len = needed;
    return items;
}

void id_list_deinit(id_list *ids)
{
    VEC_FREE(ids);
}

void ids_reverse(uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t first = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = first;
    }
}
