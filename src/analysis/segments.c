#include "analysis/segments.h"

#include "base/memory.h"

enum { BLOCK_SIZE = 64 };

// Which of 64 consecutive stacks end a segment.
struct block {
    uint64_t ends;
    uint32_t earlier; // the number of ends in the blocks before
};

static void mark_end(struct block *blocks, uint32_t stack)
{
    blocks[stack / BLOCK_SIZE].ends |= UINT64_C(1) << stack % BLOCK_SIZE;
}

static void mark_ends(struct block *blocks, const struct stack_table *stacks,
                      const struct vector *vector)
{
    const struct stack_node *nodes = stacks->nodes.items;
    uint32_t count = (uint32_t)stacks->nodes.len;
    mark_end(blocks, EMPTY_STACK);
    mark_end(blocks, count - 1);
    for (uint32_t stack = 1; stack < count; stack++) {
        if (nodes[stack].parent != stack - 1) {
            mark_end(blocks, nodes[stack].parent);
            mark_end(blocks, stack - 1);
        }
    }
    VEC_EACH (entry, &vector->entries)
        mark_end(blocks, entry->stack);
}

static uint32_t segment_of(const struct block *blocks, uint32_t stack)
{
    const struct block *block = &blocks[stack / BLOCK_SIZE];
    uint64_t lower = block->ends & ((UINT64_C(1) << stack % BLOCK_SIZE) - 1);
    return block->earlier + (uint32_t)__builtin_popcountll(lower);
}

struct segment *segments_new(const struct stack_table *stacks, const struct vector *vector)
{
    size_t block_count = stacks->nodes.len / BLOCK_SIZE + 1;
    AUTO_FREE struct block *blocks = NEW(struct block, block_count);
    mark_ends(blocks, stacks, vector);
    uint32_t count = 0;
    for (size_t i = 0; i < block_count; i++) {
        blocks[i].earlier = count;
        count += (uint32_t)__builtin_popcountll(blocks[i].ends);
    }

    struct segment *segments = NEW(struct segment, count);
    uint32_t id = 0, first = EMPTY_STACK;
    for (size_t i = 0; i < block_count; i++) {
        for (uint64_t ends = blocks[i].ends; ends; ends &= ends - 1) {
            uint32_t last = (uint32_t)(i * BLOCK_SIZE) + (uint32_t)__builtin_ctzll(ends);
            segments[id++] = (struct segment){.first = first, .last = last, .entry = NO_ID};
            first = last + 1;
        }
    }
    // Backwards, so that a walk visits children in the order of their memory.
    while (--id) {
        uint32_t parent = segment_of(blocks, stacks->nodes.items[segments[id].first].parent);
        segments[id].sibling = segments[parent].child;
        segments[parent].child = id;
    }
    for (uint32_t entry = 0; entry < vector->entries.len; entry++)
        segments[segment_of(blocks, vector->entries.items[entry].stack)].entry = entry;
    return segments;
}
