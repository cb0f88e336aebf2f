#include "views/segments.h"

#include "base/id_set.h"
#include "base/memory.h"

static void mark_ends(struct id_set *ends, const struct stack_table *stacks,
                      const struct vector *vector)
{
    const struct stack_node *nodes = stacks->nodes.items;
    uint32_t count = (uint32_t)stacks->nodes.len;
    id_set_add(ends, EMPTY_STACK);
    id_set_add(ends, count - 1);
    for (uint32_t stack = 1; stack < count; stack++) {
        if (nodes[stack].parent != stack - 1) {
            id_set_add(ends, nodes[stack].parent);
            id_set_add(ends, stack - 1);
        }
    }
    VEC_EACH (entry, &vector->entries)
        id_set_add(ends, entry->stack);
}

struct segment *segments_new(const struct stack_table *stacks, const struct vector *vector)
{
    CLEANUP(id_set_deinit) struct id_set ends = {0};
    id_set_init(&ends, stacks->nodes.len);
    mark_ends(&ends, stacks, vector);

    struct segment *segments = NEW(struct segment, id_set_number(&ends));
    uint32_t id = 0, first = EMPTY_STACK;
    for (size_t i = 0; i < ends.block_count; i++) {
        for (uint64_t rest = ends.blocks[i].members; rest; rest &= rest - 1) {
            uint32_t last = (uint32_t)(i * ID_BLOCK_SIZE) + (uint32_t)__builtin_ctzll(rest);
            segments[id++] = (struct segment){.first = first, .last = last, .entry = NO_ID};
            first = last + 1;
        }
    }
    // Backwards, so that a walk visits children in the order of their memory.
    while (--id) {
        uint32_t parent = id_set_rank(&ends, stacks->nodes.items[segments[id].first].parent);
        segments[id].sibling = segments[parent].child;
        segments[parent].child = id;
    }
    for (uint32_t entry = 0; entry < vector->entries.len; entry++)
        segments[id_set_rank(&ends, vector->entries.items[entry].stack)].entry = entry;
    return segments;
}
