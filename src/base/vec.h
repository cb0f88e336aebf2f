// Growable arrays of any type, and sorting and searching them by a numeric key.
//
// VEC(T) declares an array, which starts out zeroed and is released by VEC_FREE. Growing may move
// the items, so keep an index and not a pointer across a push. The macros only add types; the work
// is done by functions that a debugger can step through.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/compiler.h"

#define VEC(T)           \
    struct {             \
        T *items;        \
        size_t len, cap; \
    }

// Returns `items` with room for at least `needed`, and updates `cap`.
__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *cap, size_t needed,
                                                size_t item_size);

// Like vec_grow, but also makes `needed` the length. Each byte of a new item is set to `fill`.
void *vec_resize(void *items, size_t *len, size_t *cap, size_t needed, size_t item_size, int fill);

// Makes room for `extra` more items.
#define VEC_RESERVE(vec, extra)                                                                \
    do {                                                                                       \
        __auto_type room_ = (vec);                                                             \
        size_t needed_ = room_->len + (extra);                                                 \
        if (UNLIKELY(needed_ > room_->cap || !room_->items))                                   \
            room_->items = vec_grow(room_->items, &room_->cap, needed_, sizeof *room_->items); \
    } while (0)

#define VEC_PUSH(vec, ...)                            \
    do {                                              \
        __auto_type vec_ = (vec);                     \
        __typeof__(*vec_->items) item_ = __VA_ARGS__; \
        VEC_RESERVE(vec_, 1);                         \
        vec_->items[vec_->len++] = item_;             \
    } while (0)

// Sets the length. A `fill` of 0 gives zeroed items, and 0xff ids that are NO_ID.
#define VEC_RESIZE(vec, length, fill) \
    ((vec)->items =                   \
         vec_resize((vec)->items, &(vec)->len, &(vec)->cap, length, sizeof *(vec)->items, fill))

#define VEC_LAST(vec) ((vec)->items[(vec)->len - 1])

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->len = (vec)->cap = 0)

// Loops with `item` pointing at each item in turn. The body must not grow the array.
#define VEC_EACH(item, vec) \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)

// Tables hold 32-bit indexes, not pointers: half the size, and still valid after growth.
#define NO_ID UINT32_MAX

typedef VEC(uint32_t) id_list;
typedef VEC(uint64_t) number_list;

void id_list_deinit(id_list *ids);
void ids_reverse(uint32_t *ids, size_t count);

// Sorts structs whose first member is a uint64_t, by that member. Equal keys keep their order.
// This is a natural merge sort, so input that is a few sorted sequences takes a few passes.
void sort_by_key(void *items, size_t count, size_t item_size);

#define VEC_SORT_BY_KEY(vec) sort_by_key((vec)->items, (vec)->len, sizeof *(vec)->items)

// Returns how many of such sorted structs have a key of at most `key`.
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
                                      uint64_t key)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define VEC_COUNT_UP_TO(vec, key) \
    count_keys_up_to((vec)->items, (vec)->len, sizeof *(vec)->items, key)
