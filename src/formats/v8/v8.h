// The CPU and heap profiles of V8, the JavaScript engine of Chrome, Node and Deno. The Profiler and
// HeapProfiler domains of the Chrome DevTools Protocol define them.
//
// Both are built on a call tree, in which a node is a function that was reached by one path. A heap
// profile nests its nodes. A CPU profile lists them with ids, and then gives the node of each
// sample and the time since the sample before. A .cpuprofile file holds one CPU profile, and a
// Chrome trace may hold several, each in chunks.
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

enum { CPU_BATCH_SIZE = 256 };

// Columns, with an entry for each sample. All zeros is empty.
struct cpu_samples {
    id_list nodes;     // by the file's ids
    int_list times_ns; // empty if the samples have none
    id_list lines;     // likewise
};

// One CPU profile, or one chunk of it. All zeros is empty.
struct cpu_profile {
    struct call_tree tree;
    struct cpu_samples samples;
    bool has_whole_tree, has_start;
    bool has_deltas;    // each time counts from the one before, and the first from the start
    bool is_nested;     // the old layout, with a "head"
    int64_t start, end; // in thousandths of the file's unit (microseconds; seconds if old)
};

void cpu_profile_deinit(struct cpu_profile *v8);

// Reads the value of `key` if it is one of a profile's.
void cpu_profile_read_member(struct cpu_profile *v8, struct json_reader *json, struct str key,
                             struct profile *profile);

// Adds a chunk, whose times are deltas.
void cpu_profile_append(struct cpu_profile *v8, const struct cpu_profile *chunk);

// NO_TIME if the samples have no times.
int64_t cpu_profile_start_ns(const struct cpu_profile *v8);

// Adds the samples of CPU profiles to a profile, as the metrics `samples` and `wall`.
struct cpu_sink {
    struct profile *profile;
    bool has_count, has_wall;
    uint32_t count_metric, wall_metric;
    uint64_t added, without_node;
};

static inline struct cpu_sink cpu_sink_of(struct profile *profile)
{
    return (struct cpu_sink){.profile = profile};
}

void cpu_sink_need_metrics(struct cpu_sink *sink, bool with_wall);

// Links the tree, and adds the samples or, if it lists none, its nodes' hit counts.
MUST_CHECK struct error *cpu_sink_add_profile(struct cpu_sink *sink, struct cpu_profile *v8,
                                              uint32_t labels, struct warnings *warnings);

struct cpu_sample {
    uint32_t node, line;        // the file's id, and 0 if the line is unknown
    int64_t time_ns, length_ns; // the time may be NO_TIME
};

// Adds a sample of a linked tree, once the sink has its metrics. Returns its row, or NO_ID.
uint32_t cpu_sink_add_sample(struct cpu_sink *sink, const struct call_tree *tree,
                             struct cpu_sample sample, uint32_t labels);

// Counts the samples without a node in a warning, or in an error if there were no others.
MUST_CHECK struct error *cpu_sink_finish(const struct cpu_sink *sink, struct warnings *warnings);
