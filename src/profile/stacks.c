#include "profile/stacks.h"

#include "base/hash.h"
#include "base/memory.h"

void stacks_init(struct stack_table *table)
{
    *table = (struct stack_table){0};
    VEC_PUSH(&table->nodes, {EMPTY_STACK, NO_ID});
}

void stacks_deinit(struct stack_table *table)
{
    VEC_FREE(&table->nodes);
    index_deinit(&table->branches);
}

static bool node_is(const struct stack_table *table, uint32_t id, uint32_t parent, uint32_t item)
{
    return table->nodes.items[id].parent == parent && table->nodes.items[id].item == item;
}

static uint32_t stacks_add_chain(struct stack_table *table, uint32_t parent, const uint32_t *items,
                                 size_t count)
{
    if (table->nodes.len + count >= NO_ID)
        memory_exhausted();
    VEC_RESERVE(&table->nodes, count);
    uint32_t first = (uint32_t)table->nodes.len;
    struct stack_node *nodes = table->nodes.items + first;
    for (uint32_t i = 0; i < count; i++) {
        nodes[i] = (struct stack_node){parent, items[i]};
        parent = first + i;
    }
    table->nodes.len += count;
    return parent;
}

void stacks_move_renamed(struct stack_table *table, struct stack_table *from, const uint32_t *items)
{
    stacks_deinit(table);
    *table = (struct stack_table){.nodes = from->nodes, .is_unindexed = true};
    index_deinit(&from->branches);
    stacks_init(from);
    struct stack_node *nodes = table->nodes.items;
    for (size_t id = 1; id < table->nodes.len; id++)
        nodes[id].item = items[nodes[id].item];
}

static void stacks_index_branches(struct stack_table *table)
{
    for (size_t id = 1; id < table->nodes.len; id++) {
        struct stack_node node = table->nodes.items[id];
        if (node.parent + 1 != id) {
            struct index_probe probe =
                index_probe(&table->branches, hash_pair(node.parent, node.item));
            index_insert(&table->branches, &probe, id);
        }
    }
    table->is_unindexed = false;
}

uint32_t stacks_extend(struct stack_table *table, uint32_t parent, const uint32_t *items,
                       size_t count)
{
    if (UNLIKELY(table->is_unindexed))
        stacks_index_branches(table);
    for (size_t i = 0; i < count; i++) {
        if (parent + 1 == table->nodes.len)
            return stacks_add_chain(table, parent, items + i, count - i);
        uint32_t child = parent + 1;
        if (!node_is(table, child, parent, items[i])) {
            struct index_probe probe = index_probe(&table->branches, hash_pair(parent, items[i]));
            do {
                if (!index_next(&table->branches, &probe, &child)) {
                    index_insert(&table->branches, &probe, table->nodes.len);
                    return stacks_add_chain(table, parent, items + i, count - i);
                }
            } while (!node_is(table, child, parent, items[i]));
        }
        parent = child;
    }
    return parent;
}

// Takes an extension along what the table has already, until it would have to wait for memory.
// `*child` is a branch that may be the next node, or NO_ID to look one up. False at the end.
static bool extension_advance(const struct stack_table *table, struct stack_extension *walk,
                              uint32_t *child)
{
    if (*child == NO_ID) {
        struct index_probe probe =
            index_probe(&table->branches, hash_pair(walk->stack, *walk->items));
        if (!index_next(&table->branches, &probe, child))
            return false;
        __builtin_prefetch(&table->nodes.items[*child]);
        return true;
    }
    struct stack_extension at = *walk;
    for (uint32_t next = *child;
         at.count && next < table->nodes.len && node_is(table, next, at.stack, *at.items); next++)
        at = (struct stack_extension){next, at.items + 1, at.count - 1};
    bool is_false_branch = at.stack == walk->stack && *child != at.stack + 1;
    *walk = at;
    if (!at.count || is_false_branch)
        return false;
    index_prefetch(&table->branches, hash_pair(at.stack, *at.items));
    *child = NO_ID;
    return true;
}

void stacks_follow_in_step(const struct stack_table *table, struct stack_extension *extensions,
                           size_t count)
{
    uint32_t children[STACKS_IN_STEP];
    for (size_t i = 0; i < count; i++) {
        children[i] = extensions[i].stack + 1;
        __builtin_prefetch(table->nodes.items + children[i]);
    }
    for (unsigned walking = (1U << count) - 1; walking;)
        for (size_t i = 0; i < count; i++)
            if (walking >> i & 1 && !extension_advance(table, &extensions[i], &children[i]))
                walking &= ~(1U << i);
}

void stacks_extend_in_step(struct stack_table *table, struct stack_extension *extensions,
                           size_t count)
{
    stacks_follow_in_step(table, extensions, count);
    for (struct stack_extension *rest = extensions; rest < extensions + count; rest++)
        rest->stack = stacks_extend(table, rest->stack, rest->items, rest->count);
}

uint32_t *stacks_new_depths(const struct stack_table *table, uint32_t *max_depth)
{
    const struct stack_node *nodes = table->nodes.items;
    uint32_t *depths = NEW(uint32_t, table->nodes.len), depth = 0, deepest = 0;
    for (size_t id = 1; id < table->nodes.len; id++) {
        if (nodes[id].parent != id - 1) // along a chain, the depth stays in a register
            depth = depths[nodes[id].parent];
        depths[id] = ++depth;
        deepest = MAX(deepest, depth);
    }
    *max_depth = deepest;
    return depths;
}

uint32_t *stacks_new_places(const struct stack_table *table)
{
    const struct stack_node *nodes = table->nodes.items;
    AUTO_FREE uint32_t *descendants = NEW(uint32_t, table->nodes.len);
    uint32_t *places = NEW(uint32_t, table->nodes.len);
    for (size_t stack = table->nodes.len; --stack > EMPTY_STACK;) {
        places[stack] = descendants[nodes[stack].parent] + 1; // for now, counted from its parent's
        descendants[nodes[stack].parent] += descendants[stack] + 1;
    }
    for (size_t stack = EMPTY_STACK + 1; stack < table->nodes.len; stack++)
        places[stack] += places[nodes[stack].parent];
    return places;
}

void stacks_append_items(const struct stack_table *table, uint32_t stack, id_list *items)
{
    const struct stack_node *nodes = table->nodes.items;
    id_list list = *items; // a copy can stay in registers
    for (; stack != EMPTY_STACK; stack = nodes[stack].parent)
        VEC_PUSH(&list, nodes[stack].item);
    if (list.len > items->len)
        ids_reverse(list.items + items->len, list.len - items->len);
    *items = list;
}

void stacks_list_in_step(const struct stack_table *table, const uint32_t stacks[STACKS_IN_STEP],
                         id_list lists[STACKS_IN_STEP])
{
    enum { STRIDE = 16 };
    const struct stack_node *nodes = table->nodes.items;
    uint32_t at[STACKS_IN_STEP], any = 0;
    for (size_t i = 0; i < STACKS_IN_STEP; i++) {
        any |= at[i] = stacks[i];
        lists[i].len = 0;
    }
    // The empty stack is its own parent, so a walk that has ended just stays there.
    while (any) {
        for (size_t i = 0; i < STACKS_IN_STEP; i++)
            VEC_RESERVE(&lists[i], STRIDE + 1);
        for (size_t step = 0; any && step < STRIDE; step++) {
            any = 0;
            for (size_t i = 0; i < STACKS_IN_STEP; i++) {
                lists[i].items[lists[i].len] = nodes[at[i]].item;
                lists[i].len += at[i] != EMPTY_STACK;
                any |= at[i] = nodes[at[i]].parent;
            }
        }
    }
    for (size_t i = 0; i < STACKS_IN_STEP; i++)
        ids_reverse(lists[i].items, lists[i].len);
}
