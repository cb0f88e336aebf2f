// A call graph with costs, and the stacks that can be estimated from it.
//
// Callgrind records no stacks. It records what each line cost by itself, and what each call cost in
// all. That says how much of a function's cost came through each direct caller, but nothing of the
// callers further out. So the stacks are an estimate, and only the functions' own costs are exact.
#pragma once

#include "profile/profile.h"

// A line or instruction of a function.
struct call_site {
    uint32_t function, location;
};

struct call_edge {
    uint32_t site, callee;
};

typedef VEC(int64_t) cost_column; // those past its end are 0

// None is negative.
struct event_costs {
    cost_column own;   // by site
    cost_column calls; // by edge: all that the callee cost when it was called from there
};

// All zeros is empty.
struct call_graph {
    id_list labels; // by function: each thread and part has functions of its own
    VEC(struct call_site) sites;
    VEC(struct call_edge) edges;
    VEC(struct event_costs) events; // by metric
};

void call_graph_deinit(struct call_graph *graph);

static inline int64_t cost_at(const cost_column *costs, size_t id)
{
    return id < costs->len ? costs->items[id] : 0;
}

// The members of each of several groups, such as the edges that leave each function.
struct grouping {
    uint32_t *starts, *members;
};

#define GROUP_EACH(member, grouping, group)                                        \
    for (const uint32_t *member = (grouping)->members + (grouping)->starts[group]; \
         member < (grouping)->members + (grouping)->starts[(group) + 1]; member++)

// What walking a graph needs.
struct graph_shape {
    struct grouping sites, calls; // by function
    // By function. Those that can reach each other share a rank; other callers have lower ones.
    uint32_t *ranks;
};

// Adds samples in which every site has exactly its own cost. That is shared among the ways to its
// function as the costs of the calls suggest. No stack has a function twice.
void call_graph_add_stacks(const struct call_graph *graph, struct profile *profile);
