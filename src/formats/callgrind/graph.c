#include "formats/callgrind/graph.h"

#include "base/memory.h"

void call_graph_deinit(struct call_graph *graph)
{
    VEC_FREE(&graph->labels);
    VEC_FREE(&graph->sites);
    VEC_FREE(&graph->edges);
    VEC_EACH (event, &graph->events) {
        VEC_FREE(&event->own);
        VEC_FREE(&event->calls);
    }
    VEC_FREE(&graph->events);
}

static struct grouping group_by(const id_list *groups, size_t group_count)
{
    struct grouping grouping = {NEW(uint32_t, group_count + 1), NEW(uint32_t, groups->len)};
    VEC_EACH (group, groups)
        grouping.starts[*group]++;
    for (size_t group = 0; group < group_count; group++)
        grouping.starts[group + 1] += grouping.starts[group];
    for (size_t member = groups->len; member--;)
        grouping.members[--grouping.starts[groups->items[member]]] = (uint32_t)member;
    return grouping;
}

// Gabow's path-based search for strongly connected components, which meets callees first.
struct search {
    const struct call_graph *graph;
    struct graph_shape *shape;
    uint32_t *places;     // by function: one more than its index in `open`; 0 until it is met
    uint32_t *calls_done; // by function
    id_list path, open, component_starts;
    uint32_t next_rank;
};

static void search_enter(struct search *search, uint32_t function)
{
    VEC_PUSH(&search->path, function);
    VEC_PUSH(&search->open, function);
    search->places[function] = (uint32_t)search->open.len;
    VEC_PUSH(&search->component_starts, search->places[function]);
}

static void search_leave(struct search *search, uint32_t function)
{
    search->path.len--;
    if (VEC_LAST(&search->component_starts) != search->places[function])
        return;
    search->component_starts.len--;
    while (search->open.len >= search->places[function])
        search->shape->ranks[search->open.items[--search->open.len]] = search->next_rank;
    search->next_rank--;
}

static void search_step(struct search *search)
{
    const struct grouping *calls = &search->shape->calls;
    uint32_t function = VEC_LAST(&search->path);
    uint32_t at = calls->starts[function] + search->calls_done[function]++;
    if (at == calls->starts[function + 1]) {
        search_leave(search, function);
        return;
    }
    uint32_t callee = search->graph->edges.items[calls->members[at]].callee;
    if (!search->places[callee])
        search_enter(search, callee);
    else if (!search->shape->ranks[callee])
        while (VEC_LAST(&search->component_starts) > search->places[callee])
            search->component_starts.len--;
}

static void rank_functions(struct graph_shape *shape, const struct call_graph *graph)
{
    size_t count = graph->labels.len;
    AUTO_FREE uint32_t *places = NEW(uint32_t, count);
    AUTO_FREE uint32_t *calls_done = NEW(uint32_t, count);
    shape->ranks = NEW(uint32_t, count);
    struct search search = {graph, shape, places, calls_done, .next_rank = (uint32_t)count};
    for (uint32_t function = 0; function < count; function++) {
        if (!places[function])
            search_enter(&search, function);
        while (search.path.len)
            search_step(&search);
    }
    VEC_FREE(&search.path);
    VEC_FREE(&search.open);
    VEC_FREE(&search.component_starts);
}

void graph_shape_init(struct graph_shape *shape, const struct call_graph *graph)
{
    CLEANUP(id_list_deinit) id_list functions = {0};
    VEC_EACH (site, &graph->sites)
        VEC_PUSH(&functions, site->function);
    shape->sites = group_by(&functions, graph->labels.len);
    functions.len = 0;
    VEC_EACH (edge, &graph->edges)
        VEC_PUSH(&functions, graph->sites.items[edge->site].function);
    shape->calls = group_by(&functions, graph->labels.len);
    rank_functions(shape, graph);
}

void graph_shape_deinit(struct graph_shape *shape)
{
    free(shape->sites.starts);
    free(shape->sites.members);
    free(shape->calls.starts);
    free(shape->calls.members);
    free(shape->ranks);
}
