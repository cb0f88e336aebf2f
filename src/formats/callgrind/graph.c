// Estimates stacks from a call graph, one event at a time.
//
// The graph's strongly connected components are ranked first, so that functions can be visited
// callers first. When a function's turn comes, its callers have handed it its paths: the stacks
// that lead to it, each with a weight. It divides its own cost among them, and hands them on along
// its calls. A call to a function that has had its turn is recursion, and is not followed. There
// can be exponentially many paths, so only a sample of the light ones is handed on.
//
// Costs are negative in a difference from cg_diff, and where memory was freed. A call weighs as
// much as its cost without the sign.

#include "formats/callgrind/graph.h"
#include "base/hash.h"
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
    struct search search = {.graph = graph,
                            .shape = shape,
                            .places = places,
                            .calls_done = calls_done,
                            .next_rank = (uint32_t)count};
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

static void graph_shape_init(struct graph_shape *shape, const struct call_graph *graph)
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

static void graph_shape_deinit(struct graph_shape *shape)
{
    free(shape->sites.starts);
    free(shape->sites.members);
    free(shape->calls.starts);
    free(shape->calls.members);
    free(shape->ranks);
}

static const double min_share = 1e-4; // of the total, for a path to be told apart
// For all events together. Beyond this, each call hands on a single path.
enum { MAX_PATHS = 1 << 21 };

struct path {
    uint32_t stack; // of the callers
    double weight;  // a cost until the function's turn, and then a share of 1
    double before;  // the shares of all heavier paths
    int64_t due;    // what it has yet to get of the function's own cost
};

typedef VEC(struct path) path_list;

struct function_state {
    path_list paths;
    double called;  // the cost of all calls to it
    double arrived; // of those that have been followed
    bool is_done;
};

struct turn {
    uint32_t rank, function;
    double readiness;
};

struct estimate {
    const struct call_graph *graph;
    const struct graph_shape *shape;
    struct profile *profile;
    uint32_t metric;
    const struct event_costs *costs;
    struct function_state *functions;
    VEC(struct turn) turns; // a heap, which may have a function several times
    double min_cost;
    size_t paths_left;
    cost_column rests; // by site of the function at hand
    int sign;          // of the own costs that are being shared
};

// Callers go first. Within a cycle, the function with the largest share of its calls followed does.
static bool comes_before(struct turn a, struct turn b)
{
    if (a.rank != b.rank)
        return a.rank < b.rank;
    return a.readiness != b.readiness ? a.readiness > b.readiness : a.function < b.function;
}

static void offer_turn(struct estimate *estimate, uint32_t function)
{
    const struct function_state *state = &estimate->functions[function];
    struct turn turn = {estimate->shape->ranks[function], function,
                        state->called > 0 ? state->arrived / state->called : 1};
    VEC_PUSH(&estimate->turns, turn);
    struct turn *heap = estimate->turns.items;
    size_t at = estimate->turns.len - 1;
    for (; at && comes_before(turn, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = turn;
}

static uint32_t take_turn(struct estimate *estimate)
{
    struct turn *heap = estimate->turns.items;
    uint32_t function = heap[0].function;
    size_t count = --estimate->turns.len, at = 0;
    struct turn last = heap[count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return function;
}

// A function that costs more than its calls account for also ran with no caller. Small gaps come
// from calls that had not returned when the file was written.
static void start_function(struct estimate *estimate, uint32_t function)
{
    struct function_state *state = &estimate->functions[function];
    double cost = 0;
    bool has_own_cost = false;
    GROUP_EACH (site, &estimate->shape->sites, function) {
        cost += (double)cost_at(&estimate->costs->own, *site);
        has_own_cost |= cost != 0;
    }
    GROUP_EACH (edge, &estimate->shape->calls, function)
        if (estimate->graph->edges.items[*edge].callee != function)
            cost += (double)cost_at(&estimate->costs->calls, *edge);
    if (cost == 0 && !has_own_cost)
        return;
    cost = fabs(cost);
    if (cost * 0.99 > state->called) {
        state->arrived = cost - state->called;
        state->called = cost;
        VEC_PUSH(&state->paths, {EMPTY_STACK, state->arrived});
    }
    offer_turn(estimate, function);
}

static int compare_weights(const void *first, const void *second)
{
    const struct path *a = first, *b = second;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->stack, b->stack);
}

// Heaviest first.
static void weights_to_shares(path_list *paths)
{
    if (!paths->len)
        VEC_PUSH(paths, {EMPTY_STACK, 1});
    qsort(paths->items, paths->len, sizeof *paths->items, compare_weights);
    double sum = 0;
    VEC_EACH (path, paths)
        sum += path->weight;
    double before = 0;
    VEC_EACH (path, paths) {
        path->weight /= sum;
        path->before = before;
        before += path->weight;
    }
}

static int64_t part_of(int64_t cost, double share, int64_t at_most)
{
    double part = (double)cost * share;
    return part >= (double)at_most ? at_most : (int64_t)part;
}

// Returns `amount`.
static int64_t add_cost(struct estimate *estimate, struct path *path, uint32_t site_id,
                        int64_t amount)
{
    if (!amount)
        return 0;
    struct profile *profile = estimate->profile;
    const struct call_site *site = &estimate->graph->sites.items[site_id];
    uint32_t stack = stacks_push(&profile->stacks, path->stack, site->location);
    uint32_t labels = estimate->graph->labels.items[site->function];
    profile_add_integer(profile, profile_add_summed_sample(profile, stack, labels),
                        estimate->metric, estimate->sign * amount);
    path->due -= amount;
    return amount;
}

// Rounds running sums, so that the parts add up.
static void set_dues(path_list *paths, int64_t cost)
{
    int64_t given = 0;
    VEC_EACH (path, paths) {
        int64_t sum = path == &VEC_LAST(paths)
                          ? cost
                          : part_of(cost, path[1].before + 0.5 / (double)cost, cost);
        path->due = sum - given;
        given = sum;
    }
}

static int64_t cost_to_share(const struct estimate *estimate, uint32_t site)
{
    int64_t cost = estimate->sign * cost_at(&estimate->costs->own, site);
    return MAX(cost, 0);
}

// Divides a function's own cost so that the sums by site and by path are both exact. Parts that are
// large enough for a row are in proportion, and the rest goes to whichever pairs come next.
static void share_own_cost(struct estimate *estimate, uint32_t function, path_list *paths)
{
    const struct grouping *sites = &estimate->shape->sites;
    int64_t own = 0;
    GROUP_EACH (site, sites, function)
        own += cost_to_share(estimate, *site);
    if (!own)
        return;
    set_dues(paths, own);
    estimate->rests.len = 0;
    GROUP_EACH (site, sites, function) {
        int64_t cost = cost_to_share(estimate, *site), rest = cost;
        VEC_EACH (path, paths) {
            if ((double)cost * path->weight < estimate->min_cost)
                break;
            rest -=
                add_cost(estimate, path, *site, part_of(cost, path->weight, MIN(rest, path->due)));
        }
        VEC_PUSH(&estimate->rests, rest);
    }
    struct path *path = paths->items;
    int64_t *rest = estimate->rests.items;
    GROUP_EACH (site, sites, function) {
        for (; *rest; path += !path->due && *rest)
            *rest -= add_cost(estimate, path, *site, MIN(*rest, path->due));
        rest++;
    }
}

static const struct path *path_at(const path_list *paths, double share)
{
    size_t low = 0, high = paths->len;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (paths->items[middle].before <= share)
            low = middle;
        else
            high = middle;
    }
    return &paths->items[low];
}

static void hand_on(struct estimate *estimate, const struct call_edge *edge,
                    const struct path *path, double cost)
{
    uint32_t location = estimate->graph->sites.items[edge->site].location;
    VEC_PUSH(&estimate->functions[edge->callee].paths,
             {stacks_push(&estimate->profile->stacks, path->stack, location), cost});
    estimate->paths_left -= estimate->paths_left > 0;
}

static void follow_call(struct estimate *estimate, uint32_t edge_id, const path_list *paths)
{
    const struct call_edge *edge = &estimate->graph->edges.items[edge_id];
    struct function_state *callee = &estimate->functions[edge->callee];
    double cost = fabs((double)cost_at(&estimate->costs->calls, edge_id));
    if (cost == 0 || callee->is_done)
        return;
    const struct path *path = paths->items, *end = path + paths->len;
    for (; path < end && cost * path->weight >= estimate->min_cost && estimate->paths_left; path++)
        hand_on(estimate, edge, path, cost * path->weight);
    if (path < end) {
        // Evenly spaced picks stand for the light paths. Each call starts them somewhere else.
        double share = fmax(1 - path->before, path->weight);
        size_t picks =
            (size_t)fmax(1, fmin(cost * share / estimate->min_cost, (double)estimate->paths_left));
        double step = share / (double)picks, start = (double)hash_integer(edge_id) * 0x1p-64;
        for (size_t pick = 0; pick < picks; pick++)
            hand_on(estimate, edge, path_at(paths, path->before + (start + (double)pick) * step),
                    cost * step);
    }
    callee->arrived += cost;
    offer_turn(estimate, edge->callee);
}

static void estimate_event(struct estimate *estimate)
{
    const struct call_graph *graph = estimate->graph;
    double total = 0;
    VEC_EACH (cost, &estimate->costs->own)
        total += fabs((double)*cost);
    estimate->min_cost = fmax(total * min_share, 0.5);
    for (size_t id = 0; id < estimate->costs->calls.len; id++) {
        const struct call_edge *edge = &graph->edges.items[id];
        if (edge->callee != graph->sites.items[edge->site].function)
            estimate->functions[edge->callee].called +=
                fabs((double)estimate->costs->calls.items[id]);
    }
    for (uint32_t function = 0; function < graph->labels.len; function++)
        start_function(estimate, function);

    while (estimate->turns.len) {
        uint32_t function = take_turn(estimate);
        struct function_state *state = &estimate->functions[function];
        if (state->is_done)
            continue;
        state->is_done = true;
        weights_to_shares(&state->paths);
        for (estimate->sign = 1; estimate->sign >= -1; estimate->sign -= 2)
            share_own_cost(estimate, function, &state->paths);
        GROUP_EACH (edge, &estimate->shape->calls, function)
            follow_call(estimate, *edge, &state->paths);
        VEC_FREE(&state->paths);
    }
}

void call_graph_add_stacks(const struct call_graph *graph, struct profile *profile)
{
    CLEANUP(graph_shape_deinit) struct graph_shape shape = {0};
    graph_shape_init(&shape, graph);
    for (uint32_t metric = 0; metric < graph->events.len; metric++) {
        AUTO_FREE struct function_state *functions = NEW(struct function_state, graph->labels.len);
        struct estimate estimate = {.graph = graph,
                                    .shape = &shape,
                                    .profile = profile,
                                    .metric = metric,
                                    .costs = &graph->events.items[metric],
                                    .functions = functions,
                                    .paths_left = MAX_PATHS / graph->events.len};
        estimate_event(&estimate);
        VEC_FREE(&estimate.turns);
        VEC_FREE(&estimate.rests);
    }
}
