#include "text/diff.h"

#include "base/memory.h"

// A path leads through a grid, from (0, 0) to the two lengths. A step in x deletes an item of the
// first sequence, one in y inserts an item of the second, and one in both is a match. Diagonal k
// holds the points where x - y = k.
struct grid {
    const uint32_t *first, *second;
    ptrdiff_t width, height;
    // For 0, 1, 2... edits in turn: the furthest x on each diagonal that so many can reach.
    id_list reaches;
};

static bool is_match(uint32_t a, uint32_t b)
{
    return a == b && a != NO_ID;
}

static ptrdiff_t reach_of(const struct grid *grid, ptrdiff_t edits, ptrdiff_t k)
{
    return grid->reaches.items[edits * (edits + 1) / 2 + (k + edits) / 2];
}

// Whether the best path to diagonal k has an insertion as its last edit, and so comes from k + 1.
static bool ends_in_insertion(const struct grid *grid, ptrdiff_t edits, ptrdiff_t k)
{
    return k == -edits ||
           (k != edits && reach_of(grid, edits - 1, k - 1) < reach_of(grid, edits - 1, k + 1));
}

static ptrdiff_t x_after_last_edit(const struct grid *grid, ptrdiff_t edits, ptrdiff_t k)
{
    if (!edits)
        return 0;
    return ends_in_insertion(grid, edits, k) ? reach_of(grid, edits - 1, k + 1)
                                             : reach_of(grid, edits - 1, k - 1) + 1;
}

// Returns the number of edits on a shortest path, or -1 if that has too many.
static ptrdiff_t search(struct grid *grid)
{
    for (ptrdiff_t edits = 0; edits <= MAX_EDITS; edits++) {
        for (ptrdiff_t k = -edits; k <= edits; k += 2) {
            ptrdiff_t x = x_after_last_edit(grid, edits, k);
            while (x < grid->width && x - k < grid->height &&
                   is_match(grid->first[x], grid->second[x - k]))
                x++;
            VEC_PUSH(&grid->reaches, (uint32_t)x);
            if (x == grid->width && x - k == grid->height)
                return edits;
        }
    }
    return -1;
}

uint32_t *diff_match(const id_list *first, const id_list *second)
{
    uint32_t *partners = NEW(uint32_t, first->len);
    for (size_t i = 0; i < first->len; i++)
        partners[i] = NO_ID;
    size_t width = first->len, height = second->len;
    while (width && height && is_match(first->items[width - 1], second->items[height - 1]))
        partners[--width] = (uint32_t)--height;

    struct grid grid = {first->items, second->items, (ptrdiff_t)width, (ptrdiff_t)height};
    ptrdiff_t edits = search(&grid), k = grid.width - grid.height;
    if (edits < 0)
        edits = k = 0; // the path without edits is the common start
    for (; edits >= 0; edits--) {
        for (ptrdiff_t x = x_after_last_edit(&grid, edits, k); x < reach_of(&grid, edits, k); x++)
            partners[x] = (uint32_t)(x - k);
        if (edits)
            k += ends_in_insertion(&grid, edits, k) ? 1 : -1;
    }
    VEC_FREE(&grid.reaches);
    return partners;
}
