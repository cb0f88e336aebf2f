// Interning gives each distinct sequence of bytes a small id, and stores the bytes once.
//
// Equal ids then mean equal content. The bytes are usually text, but may be an array of structs if
// those have no padding, whose content would be unpredictable.
#pragma once

#include <stdint.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/str.h"
#include "base/vec.h"

// All zeros is empty. Id 0 is always the empty sequence; the rest count up from 1.
struct intern_table {
    VEC(struct str) list;
    struct index index;
    struct arena arena;
};

uint32_t intern_add(struct intern_table *table, struct str bytes);

static inline uint32_t intern_add_array(struct intern_table *table, const void *items, size_t count,
                                        size_t item_size)
{
    return intern_add(table, (struct str){items, count * item_size});
}

// Returns NO_ID for bytes that were never added.
uint32_t intern_find(const struct intern_table *table, struct str bytes);

// The bytes live as long as the table, are aligned to 8 and are followed by a NUL.
static inline struct str intern_get(const struct intern_table *table, uint32_t id)
{
    return id ? table->list.items[id - 1] : STR("");
}

// One more than the highest id.
static inline size_t intern_count(const struct intern_table *table)
{
    return table->list.len + 1;
}

void intern_deinit(struct intern_table *table);
