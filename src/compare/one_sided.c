#include "compare/one_sided.h"

#include "base/memory.h"
#include "compare/inlining.h"

// A frame's host is the nearest function at or below it that is not lone. A route leads from a host
// to the next such function, or to the end of the stack. It is direct, or a detour through lone
// functions. After inlining, one side takes the detour and the other goes direct.
struct route {
    uint32_t host, end; // the end is NO_ID for the end of the stack
    double detour_means[SIDE_COUNT];
    double *direct, *whole; // series; NULL if the detour is too light to tell anything
};

struct node {
    double own[SIDE_COUNT], means[SIDE_COUNT]; // without and with what it calls
    uint32_t host;
    bool is_one_sided;
    const struct route *route; // that ends here, if it has series
    uint32_t last_end;         // the nearest node at or below this one that has a route
};

struct function {
    bool is_on[SIDE_COUNT];
    double own; // the sum of both sides' means
    // As a host.
    const struct route *own_route; // to the end of the stack, if it has series
    double evidence;               // of inlining, as a squared t
};

struct survey {
    struct counts *counts;
    struct stack_dict *dict;
    size_t node_count;
    struct node *nodes;         // by stack
    struct function *functions; // by name
    struct intern_table route_keys;
    VEC(struct route) routes;
    struct arena arena;
};

static void survey_deinit(struct survey *survey)
{
    intern_deinit(&survey->route_keys);
    VEC_FREE(&survey->routes);
    arena_deinit(&survey->arena);
}

static uint32_t parent_of(const struct survey *survey, uint32_t stack)
{
    return survey->dict->stacks.nodes.items[stack].parent;
}

static void weigh_nodes(struct survey *survey)
{
    VEC_EACH (slot, &survey->counts->slots)
        memcpy(survey->nodes[slot->stack].own, slot->means, sizeof slot->means);
    for (uint32_t stack = (uint32_t)survey->node_count - 1; stack != EMPTY_STACK; stack--) {
        struct node *node = &survey->nodes[stack];
        struct function *function = &survey->functions[stack_leaf_function(survey->dict, stack)];
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
            node->means[side] += node->own[side];
            survey->nodes[parent_of(survey, stack)].means[side] += node->means[side];
            function->is_on[side] |= node->means[side] > 0;
            function->own += node->own[side];
        }
    }
}

static void add_detour(struct survey *survey, uint32_t host, uint32_t end, const double *means)
{
    uint32_t key[] = {host, end};
    uint32_t place = intern_add_array(&survey->route_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (place == survey->routes.len)
        VEC_PUSH(&survey->routes, {host, end});
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        survey->routes.items[place].detour_means[side] += means[side];
}

// An outermost frame is never lone, having no caller to join.
static void find_detours(struct survey *survey)
{
    for (uint32_t stack = 1; stack < survey->node_count; stack++) {
        struct node *node = &survey->nodes[stack];
        const struct node *parent = &survey->nodes[parent_of(survey, stack)];
        uint32_t function = stack_leaf_function(survey->dict, stack);
        const bool *is_on = survey->functions[function].is_on;
        node->is_one_sided = parent != survey->nodes && is_on[SIDE_BASE] != is_on[SIDE_NEW];
        node->host = node->is_one_sided ? parent->host : function;
        if (node->is_one_sided)
            add_detour(survey, node->host, NO_ID, node->own);
        else if (parent->is_one_sided)
            add_detour(survey, parent->host, function, node->means);
    }
}

static void choose_routes(struct survey *survey)
{
    size_t runs = survey->counts->design.runs;
    VEC_EACH (route, &survey->routes) {
        const double *means = route->detour_means;
        if (means[SIDE_BASE] + means[SIDE_NEW] < survey->counts->min_change / 2)
            continue;
        route->direct = ARENA_NEW(&survey->arena, double, runs);
        route->whole = ARENA_NEW(&survey->arena, double, runs);
        if (route->end == NO_ID)
            survey->functions[route->host].own_route = route;
    }
    for (uint32_t stack = 1; stack < survey->node_count; stack++) {
        struct node *node = &survey->nodes[stack];
        const struct node *parent = &survey->nodes[parent_of(survey, stack)];
        uint32_t key[] = {parent->host, node->host};
        uint32_t id = intern_find(&survey->route_keys, (struct str){(char *)key, sizeof key});
        if (!node->is_one_sided && id != NO_ID && survey->routes.items[id - 1].whole)
            node->route = &survey->routes.items[id - 1];
        node->last_end = node->route ? stack : parent->last_end;
    }
}

static void route_add(const struct route *route, bool is_detour, size_t run, double count)
{
    route->whole[run] += count;
    route->direct[run] += is_detour ? 0 : count;
}

static void sum_routes(const struct survey *survey)
{
    const struct counts *counts = survey->counts;
    const struct node *nodes = survey->nodes;
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < counts->design.runs; run++) {
        counts_unpack(counts, run, &cells);
        VEC_EACH (cell, &cells) {
            const struct node *node = &nodes[counts->slots.items[cell->column].stack];
            const struct route *own_route = survey->functions[node->host].own_route;
            if (own_route)
                route_add(own_route, node->is_one_sided, run, cell->value);
            for (uint32_t end = node->last_end; end != EMPTY_STACK; end = node->last_end) {
                node = &nodes[parent_of(survey, end)];
                route_add(nodes[end].route, node->is_one_sided, run, cell->value);
            }
        }
    }
}

// Inlining changes the direct way and leaves the whole. New code does the opposite.
static void weigh_evidence(const struct survey *survey)
{
    struct design design = survey->counts->design;
    VEC_EACH (route, &survey->routes)
        if (route->whole)
            survey->functions[route->host].evidence +=
                pow(observations_count_t(design, route->direct), 2) -
                pow(observations_count_t(design, route->whole), 2);
}

static bool is_inlined(const struct survey *survey, const struct node *node)
{
    return node->is_one_sided && survey->functions[node->host].evidence >= OFFSET_T * OFFSET_T;
}

// Of the own cost of a host's lone functions on one side, the share that the other side has too.
static double moved_share(const struct survey *survey, uint32_t host, enum side side)
{
    const struct route *route = survey->functions[host].own_route;
    if (!route || route->detour_means[side] == 0)
        return 1;
    double rise = observations_delta(survey->counts->design, route->whole);
    return 1 - fmax(side == SIDE_NEW ? rise : -rise, 0) / route->detour_means[side];
}

// A mere wrapper moves all that it calls.
static void add_move(const struct survey *survey, uint32_t stack, move_list *moves)
{
    const struct node *node = &survey->nodes[stack];
    uint32_t name = stack_leaf_function(survey->dict, stack);
    const struct function *function = &survey->functions[name];
    enum side side = function->is_on[SIDE_NEW] ? SIDE_NEW : SIDE_BASE;
    double amount = function->own >= survey->counts->min_change
                        ? node->own[side] * moved_share(survey, node->host, side)
                        : node->means[side];
    if (amount > 0)
        VEC_PUSH(moves, {side == SIDE_NEW ? node->host : name, side == SIDE_NEW ? name : node->host,
                         amount});
}

static bool merge_inlined(const struct survey *survey, move_list *moves)
{
    struct stack_table *table = &survey->dict->stacks;
    AUTO_FREE uint32_t *successors = NEW(uint32_t, survey->node_count);
    bool has_merged = false;
    for (uint32_t stack = 1; stack < survey->node_count; stack++) {
        struct stack_node node = table->nodes.items[stack];
        uint32_t parent = successors[node.parent];
        if (is_inlined(survey, &survey->nodes[stack])) {
            successors[stack] = parent;
            add_move(survey, stack, moves);
            has_merged = true;
        } else {
            successors[stack] =
                parent == node.parent ? stack : stacks_push(table, parent, node.item);
        }
    }
    if (!has_merged)
        return false;

    struct counts *counts = survey->counts;
    CLEANUP(id_list_deinit) id_list targets = {0};
    for (size_t slot = 0, count = counts->slots.len; slot < count; slot++)
        VEC_PUSH(&targets, counts_slot(counts, successors[counts->slots.items[slot].stack]));
    counts_merge(counts, targets.items);
    return true;
}

bool one_sided_absorb(struct counts *counts, move_list *moves)
{
    struct stack_dict *dict = &counts->set->dict;
    CLEANUP(survey_deinit) struct survey survey = {counts, dict, dict->stacks.nodes.len};
    survey.nodes = ARENA_NEW(&survey.arena, struct node, survey.node_count);
    survey.functions = ARENA_NEW(&survey.arena, struct function, stack_dict_name_count(dict));
    weigh_nodes(&survey);
    find_detours(&survey);
    choose_routes(&survey);
    sum_routes(&survey);
    weigh_evidence(&survey);
    return merge_inlined(&survey, moves);
}
