#include "compare/inlining.h"

#include "base/memory.h"
#include "compare/attribution.h"

// A new function counts as split off from its callers if they shed this share of its cost. Like the
// halves and quarters below, it is a rule of thumb (see compare.h).
static const double MOSTLY_SHED = 0.75;

// The calls of the cause's function from one caller.
struct call {
    double means[SIDE_COUNT];
    double self_delta;
    bool is_involved;
};

struct trial {
    struct counts *counts;
    struct stack_dict *dict;
    const struct change *cause;
    double sign;        // of the change in the function that would be inlined
    struct call *calls; // by the caller's name
    id_list slots;      // of the cause's function
    id_list callers;    // for each of those, the caller of its outermost frame of the function
    id_list frames;
};

static void trial_deinit(struct trial *trial)
{
    free(trial->calls);
    VEC_FREE(&trial->slots);
    VEC_FREE(&trial->callers);
    VEC_FREE(&trial->frames);
}

static double call_delta(const struct call *call)
{
    return call->means[SIDE_NEW] - call->means[SIDE_BASE];
}

static uint32_t function_of(const struct trial *trial, uint32_t name)
{
    return trial->dict->origins.items[name].function;
}

// The stack below the frame that would be inlined, or the empty one if there is no such frame.
static uint32_t call_site(const struct trial *trial, uint32_t stack)
{
    const struct stack_node *nodes = trial->dict->stacks.nodes.items;
    const struct change *cause = trial->cause;
    if (cause->kind == FEATURE_STACK)
        return stack == cause->via ? nodes[stack].parent : EMPTY_STACK;
    uint32_t site = EMPTY_STACK;
    for (; stack != EMPTY_STACK; stack = nodes[stack].parent) {
        if (function_of(trial, nodes[stack].item) == cause->function)
            site = nodes[stack].parent;
        else if (cause->kind == FEATURE_SELF)
            break;
    }
    return site;
}

static void find_calls(struct trial *trial)
{
    for (uint32_t id = 0; id < trial->counts->slots.len; id++) {
        const struct slot *slot = &trial->counts->slots.items[id];
        uint32_t site = slot_is_used(slot) ? call_site(trial, slot->stack) : EMPTY_STACK;
        if (site == EMPTY_STACK)
            continue;
        uint32_t caller = stack_leaf_function(trial->dict, site);
        VEC_PUSH(&trial->slots, id);
        VEC_PUSH(&trial->callers, caller);
        struct call *call = &trial->calls[caller];
        call->means[SIDE_BASE] += slot->means[SIDE_BASE];
        call->means[SIDE_NEW] += slot->means[SIDE_NEW];
        if (stack_leaf_function(trial->dict, slot->stack) == trial->cause->function)
            call->self_delta += slot_delta(slot);
    }
}

static double largest_call_delta(const struct trial *trial)
{
    double largest = 0;
    VEC_EACH (caller, &trial->callers)
        largest = fmax(largest, trial->sign * call_delta(&trial->calls[*caller]));
    return largest;
}

// Callers that have no part in the change would only add their noise.
static void choose_calls(struct trial *trial)
{
    double largest = largest_call_delta(trial);
    VEC_EACH (caller, &trial->callers) {
        struct call *call = &trial->calls[*caller];
        call->is_involved = call->means[trial->sign > 0 ? SIDE_BASE : SIDE_NEW] == 0 ||
                            trial->sign * call_delta(call) >= largest / 4;
    }
}

static uint32_t stack_if_inlined(struct trial *trial, uint32_t stack)
{
    uint32_t site = call_site(trial, stack);
    const struct stack_node *nodes = trial->dict->stacks.nodes.items;
    trial->frames.len = 0;
    for (; stack != site; stack = nodes[stack].parent)
        if (function_of(trial, nodes[stack].item) != trial->cause->function)
            VEC_PUSH(&trial->frames, nodes[stack].item);
    ids_reverse(trial->frames.items, trial->frames.len);
    return stacks_extend(&trial->dict->stacks, site, trial->frames.items, trial->frames.len);
}

// Fills, by slot, where each involved one would go if the function were inlined.
static void find_targets(struct trial *trial, id_list *targets)
{
    struct counts *counts = trial->counts;
    VEC_RESIZE(targets, counts->slots.len, 0xff);
    for (size_t i = 0; i < trial->slots.len; i++) {
        uint32_t slot = trial->slots.items[i], stack = counts->slots.items[slot].stack;
        if (trial->calls[trial->callers.items[i]].is_involved)
            targets->items[slot] = counts_slot(counts, stack_if_inlined(trial, stack));
    }
    VEC_RESIZE(targets, counts->slots.len, 0xff);
}

static double chosen_delta(const struct counts *counts, const bool *chosen)
{
    double delta = 0;
    for (size_t slot = 0; slot < counts->slots.len; slot++)
        delta += chosen[slot] ? slot_delta(&counts->slots.items[slot]) : 0;
    return delta;
}

static bool is_clear_change(struct design design, const double *observations, double least)
{
    return fabs(observations_delta(design, observations)) >= least &&
           fabs(observations_count_t(design, observations)) >= CLEAR_T;
}

// Returns the share of the function's change that its callers made up for, or 0 if it is no move.
static double moved_share(const struct trial *trial, const uint32_t *targets)
{
    const struct counts *counts = trial->counts;
    struct design design = counts->design;
    double least = counts->min_change;
    AUTO_FREE bool *in_callee = NEW(bool, counts->slots.len);
    AUTO_FREE bool *in_callers = NEW(bool, counts->slots.len);
    for (size_t slot = 0; slot < counts->slots.len; slot++)
        if (targets[slot] != NO_ID)
            in_callee[slot] = in_callers[targets[slot]] = true;
    double change = trial->sign * chosen_delta(counts, in_callee);
    double offset = -trial->sign * chosen_delta(counts, in_callers);
    if (change < least || offset < change / 2)
        return 0;

    AUTO_FREE double *callee = NEW(double, design.runs);
    AUTO_FREE double *sum = NEW(double, design.runs);
    counts_sum(counts, in_callee, callee);
    counts_sum(counts, in_callers, sum);
    if (!is_clear_change(design, callee, least) ||
        -trial->sign * observations_count_t(design, sum) < OFFSET_T)
        return 0;
    for (size_t run = 0; run < design.runs; run++)
        sum[run] += callee[run];

    // A function that is gone was inlined even if the sum changed too, as it will when several
    // were. One that is new keeps the blame unless its callers shed most of what it costs.
    bool is_gone = observations_side_mean(design, callee, SIDE_NEW) == 0;
    bool is_split_off =
        observations_side_mean(design, callee, SIDE_BASE) == 0 && offset >= MOSTLY_SHED * change;
    bool is_move = is_gone || is_split_off || !is_clear_change(design, sum, least);
    return is_move ? fmin(offset / change, 1) : 0;
}

static void add_move(const struct trial *trial, uint32_t caller, double share, move_list *moves)
{
    const struct call *call = &trial->calls[caller];
    uint32_t callee = trial->cause->function;
    double own = trial->sign * call->self_delta;
    double amount = own >= trial->counts->min_change ? own : trial->sign * call_delta(call);
    if (caller != callee)
        VEC_PUSH(moves, {trial->sign > 0 ? caller : callee, trial->sign > 0 ? callee : caller,
                         share * amount});
}

static void add_moves(const struct trial *trial, double share, move_list *moves)
{
    double least = fmin(largest_call_delta(trial), trial->counts->min_change);
    for (uint32_t caller = 0; caller < stack_dict_name_count(trial->dict); caller++) {
        const struct call *call = &trial->calls[caller];
        if (call->is_involved && trial->sign * call_delta(call) >= least)
            add_move(trial, caller, share, moves);
    }
}

static bool absorb_cause(struct counts *counts, const struct change *cause, move_list *moves)
{
    struct stack_dict *dict = &counts->set->dict;
    CLEANUP(trial_deinit)
    struct trial trial = {counts, dict, cause, .sign = cause->estimate.delta > 0 ? 1 : -1,
                          .calls = NEW(struct call, stack_dict_name_count(dict))};
    find_calls(&trial);
    choose_calls(&trial);
    CLEANUP(id_list_deinit) id_list targets = {0};
    find_targets(&trial, &targets);
    double share = moved_share(&trial, targets.items);
    if (share == 0)
        return false;
    add_moves(&trial, share, moves);
    counts_merge(counts, targets.items);
    return true;
}

bool inlining_absorb(struct counts *counts, const change_list *causes, move_list *moves)
{
    bool has_moved = false;
    VEC_EACH (cause, causes)
        has_moved |= absorb_cause(counts, cause, moves);
    return has_moved;
}

static int by_functions(const void *a, const void *b)
{
    const struct move *first = a, *second = b;
    return COMPARE(first->from, second->from) ?: COMPARE(first->to, second->to);
}

static int by_falling_amount(const void *a, const void *b)
{
    const struct move *first = a, *second = b;
    return COMPARE(second->amount, first->amount) ?: by_functions(a, b);
}

void moves_rank(move_list *moves, double least)
{
    if (!moves->len)
        return;
    qsort(moves->items, moves->len, sizeof *moves->items, by_functions);
    size_t kept = 0;
    VEC_EACH (move, moves) {
        if (kept && !by_functions(&moves->items[kept - 1], move))
            moves->items[kept - 1].amount += move->amount;
        else
            moves->items[kept++] = *move;
    }
    qsort(moves->items, kept, sizeof *moves->items, by_falling_amount);
    while (kept && moves->items[kept - 1].amount < least)
        kept--;
    moves->len = kept;
}

// Functions that only one side has.

// A frame's *host* is the nearest function at or below it that both sides have. A *route* leads
// from a host to the next such function, or to the end of the stack. It is either direct, or a
// detour through one-sided functions. After inlining, one side takes the detour and the other goes
// direct.
struct route {
    uint32_t host, end; // the end is NO_ID for the end of the stack
    double detour_means[SIDE_COUNT];
    double *direct, *whole; // by run; NULL if the detour is too light to tell anything
};

struct node {
    double own[SIDE_COUNT], means[SIDE_COUNT]; // without and with what it calls
    uint32_t host;
    bool is_one_sided;
    const struct route *route; // that ends here, if it has observations
    uint32_t last_end;         // the nearest node at or below this one that has a route
};

struct function {
    bool is_on[SIDE_COUNT];
    double own; // the sum of both sides' means
    // As a host.
    const struct route *own_route; // to the end of the stack, if it has observations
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

// An outermost frame is never one-sided, having no caller to join.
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

// Of the own cost of a host's one-sided functions on one side, the share that the other side has
// too.
static double share_on_other_side(const struct survey *survey, uint32_t host, enum side side)
{
    const struct route *route = survey->functions[host].own_route;
    if (!route || route->detour_means[side] == 0)
        return 1;
    double rise = observations_delta(survey->counts->design, route->whole);
    return 1 - fmax(side == SIDE_NEW ? rise : -rise, 0) / route->detour_means[side];
}

// A mere wrapper moves all that it calls.
static void add_node_move(const struct survey *survey, uint32_t stack, move_list *moves)
{
    const struct node *node = &survey->nodes[stack];
    uint32_t name = stack_leaf_function(survey->dict, stack);
    const struct function *function = &survey->functions[name];
    enum side side = function->is_on[SIDE_NEW] ? SIDE_NEW : SIDE_BASE;
    double amount = function->own >= survey->counts->min_change
                        ? node->own[side] * share_on_other_side(survey, node->host, side)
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
            add_node_move(survey, stack, moves);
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
