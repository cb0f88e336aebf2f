// Call stacks, stored as a prefix tree so that a whole stack is one integer.
//
// Each node is a pair of its parent and an item. In a profile the items are locations, and in a
// stack dictionary they are names. The stacks main;a;b and main;a;c share their first two nodes:
//
//     id      0  1     2  3  4
//     parent  0  0     1  2  2
//     item    -  main  a  b  c
//
// Most of a new stack is a chain of new nodes. A child that was made right after its parent is
// found by looking at the next node, so only branches, such as node 4, enter the hash table. That
// is at most one entry for each distinct stack, instead of one for each frame.
#pragma once

#include <stdint.h>

#include "base/hash.h"
#include "base/vec.h"

enum { EMPTY_STACK = 0 };

struct stack_node {
    uint32_t parent; // always a lower id
    uint32_t item;
};

struct stack_table {
    VEC(struct stack_node) nodes; // by stack id; the first stands for the empty stack
    struct index branches;
    bool is_unindexed; // `branches` is empty, and is filled when the table is next extended
};

void stacks_init(struct stack_table *table);
void stacks_deinit(struct stack_table *table);

// Returns the stack that is `parent` with `items`, outermost first, on top of it.
uint32_t stacks_extend(struct stack_table *table, uint32_t parent, const uint32_t *items,
                       size_t count);

static inline uint32_t stacks_push(struct stack_table *table, uint32_t parent, uint32_t item)
{
    return stacks_extend(table, parent, &item, 1);
}

// Moves the stacks of `from` into `table`, which holds only the empty stack, and replaces each item
// by `items[item]`. No two of those may be equal. Stacks keep their ids.
void stacks_move_renamed(struct stack_table *table, struct stack_table *from,
                         const uint32_t *items);

// Walking several stacks in step overlaps their cache misses.
enum { STACKS_IN_STEP = 8 };

struct stack_extension {
    uint32_t stack; // the parent, and afterwards the result
    const uint32_t *items;
    size_t count;
};

// Moves each extension along the nodes that the table has already, and adds none. stacks_extend
// then has little left to wait for. `count` is at most STACKS_IN_STEP.
void stacks_follow_in_step(const struct stack_table *table, struct stack_extension *extensions,
                           size_t count);

// As stacks_extend on each in turn. `count` is at most STACKS_IN_STEP.
void stacks_extend_in_step(struct stack_table *table, struct stack_extension *extensions,
                           size_t count);

// Sets each of `lists` to the items of one of `stacks`, outermost first.
void stacks_list_in_step(const struct stack_table *table, const uint32_t stacks[STACKS_IN_STEP],
                         id_list lists[STACKS_IN_STEP]);

// Returns the depth of each stack, in an array that the caller frees, and gives the greatest.
uint32_t *stacks_new_depths(const struct stack_table *table, uint32_t *max_depth);

// Likewise returns each stack's place in a depth-first walk, in which it is followed at once by all
// that extend it.
uint32_t *stacks_new_places(const struct stack_table *table);

// Appends the items of `stack` to `items`, outermost first.
void stacks_append_items(const struct stack_table *table, uint32_t stack, id_list *items);
