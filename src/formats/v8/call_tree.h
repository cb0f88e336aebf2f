// The tree of calls in V8's CPU and heap profiles: the Profiler and HeapProfiler domains of the
// Chrome DevTools Protocol.
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "json/reader.h"

struct call_node {
    uint32_t id, parent_id; // as in the file; NO_ID where it gives none
    uint32_t parent;        // a place in `nodes`, or NO_ID
    uint32_t function, file, line, column;
    uint32_t first_line_hits, line_hits_count;
    uint32_t stack; // once the tree is linked
    int64_t own;    // its "hitCount" or "selfSize"
};

#define NEW_CALL_NODE \
    ((struct call_node){.id = NO_ID, .parent_id = NO_ID, .parent = NO_ID, .stack = NO_ID})

// How often a node was on top at one line.
struct line_hits {
    uint32_t line, hits;
};

struct call_edge {
    uint32_t parent; // a place in `nodes`
    uint32_t child_id;
};

// All zeros is empty.
struct call_tree {
    VEC(struct call_node) nodes;
    VEC(struct call_edge) edges;
    VEC(struct line_hits) line_hits; // only if the profile needs lines
    uint32_t last_file;              // a string, which the next node often has too
    // Once it is linked, one of these finds a node by its id.
    id_list by_small_id;
    struct index by_id;
};

void call_tree_deinit(struct call_tree *tree);

// Adds an array of nodes that name their children or their parent.
void call_tree_read_list(struct call_tree *tree, struct json_reader *json, struct profile *profile);

// Adds a node that holds its children.
void call_tree_read_nested(struct call_tree *tree, struct json_reader *json,
                           struct profile *profile);

void call_tree_append(struct call_tree *tree, const struct call_tree *more);

// Gives every node its stack, once all are read. Fails on repeated ids and on cycles.
MUST_CHECK struct error *call_tree_link(struct call_tree *tree, struct profile *profile,
                                        struct warnings *warnings);

uint32_t call_tree_find_by_hash(const struct call_tree *tree, uint32_t id);

// The place of a node in a linked tree, or NO_ID.
static inline uint32_t call_tree_find(const struct call_tree *tree, uint32_t id)
{
    return id < tree->by_small_id.len ? tree->by_small_id.items[id]
                                      : call_tree_find_by_hash(tree, id);
}

// The node's stack, but with `line` in place of the line at which its function starts.
uint32_t call_node_stack_at(const struct call_node *node, struct profile *profile, uint32_t line);

// A number from a file as an id: NO_ID if no node can have it.
static inline uint32_t call_node_id(int64_t number)
{
    return number >= 0 && number < NO_ID ? (uint32_t)number : NO_ID;
}

// A line or column, counted from 1: 0 if it is unknown.
static inline uint32_t call_node_position(int64_t number)
{
    return number > 0 && number < NO_ID ? (uint32_t)number : 0;
}
