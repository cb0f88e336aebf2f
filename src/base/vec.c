#include "base/vec.h"

#include <stdint.h>
#include <stdlib.h>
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

static uint64_t key_at(const char *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

static const char *run_end(const char *at, const char *end, size_t size)
{
    if (at == end)
        return end;
    for (at += size; at < end && key_at(at - size) <= key_at(at);)
        at += size;
    return at;
}

static void merge(const char *left, const char *middle, const char *end, size_t size, char *into)
{
    const char *right = middle;
    for (; left < middle && right < end; into += size) {
        size_t takes_right = key_at(right) < key_at(left);
        const char *item = takes_right ? right : left;
        for (size_t at = 0; at < size; at += sizeof(uint64_t))
            memcpy(into + at, item + at, sizeof(uint64_t));
        right += takes_right * size;
        left += (1 - takes_right) * size;
    }
    memcpy(into, left, (size_t)(middle - left));
    memcpy(into + (middle - left), right, (size_t)(end - right));
}

// Merges neighbouring runs in pairs, and returns how many pairs there were.
static size_t merge_pass(const char *from, size_t total, size_t size, char *into)
{
    size_t pairs = 0;
    for (const char *at = from, *end = from + total; at < end; pairs++) {
        const char *middle = run_end(at, end, size), *after = run_end(middle, end, size);
        merge(at, middle, after, size, into + (at - from));
        at = after;
    }
    return pairs;
}

void sort_by_key(void *items, size_t count, size_t item_size)
{
    size_t total = count * item_size;
    char *from = items;
    if (count < 2 || run_end(from, from + total, item_size) == from + total)
        return;
    char *spare = memory_resize(NULL, count, item_size), *into = spare;
    for (size_t runs = count; runs > 1;) {
        runs = merge_pass(from, total, item_size, into);
        char *merged = into;
        into = from;
        from = merged;
    }
    if (from != items)
        memcpy(items, from, total);
    free(spare);
}
