#include "analysis/compare/moves.h"

#include "analysis/compare/causes.h"
#include "base/memory.h"

// The callers' change needs less than CLEAR_T, because its place, sign and size were all foretold.
static const double OFFSET_T = 2.5;

static const double MOSTLY_SHED = 0.75; // of a new function's cost

// The calls of the cause's function from one caller.
struct call {
    double means[SIDE_COUNT];
    double self_delta;
    bool is_involved;
};

struct trial {
    struct counts *counts;
    struct space *space;
    const struct change *cause;
    double sign;        // of the change in the function that would be inlined
    bool *is_lone;      // by name, or NULL: more functions to inline, which only one side has
    struct call *calls; // by the caller's name
    id_list slots;      // of the cause's function
    id_list callers;    // for each of those, the caller of its outermost frame of the function
    id_list frames;
};

static void trial_deinit(struct trial *trial)
{
    free(trial->calls);
    free(trial->is_lone);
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
    return trial->space->origins.items[name].function;
}

// The stack below the frame that would be inlined, or the empty one if there is no such frame.
static uint32_t call_site(const struct trial *trial, uint32_t stack)
{
    const struct stack_node *nodes = trial->space->stacks.nodes.items;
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
        uint32_t caller = stack_leaf_function(trial->space, site);
        VEC_PUSH(&trial->slots, id);
        VEC_PUSH(&trial->callers, caller);
        struct call *call = &trial->calls[caller];
        call->means[SIDE_BASE] += slot->means[SIDE_BASE];
        call->means[SIDE_NEW] += slot->means[SIDE_NEW];
        if (stack_leaf_function(trial->space, slot->stack) == trial->cause->function)
            call->self_delta += slot_delta(slot);
    }
}

// Callers that have no part in the change would only add their noise.
static void choose_calls(struct trial *trial)
{
    double largest = 0;
    VEC_EACH (caller, &trial->callers)
        largest = fmax(largest, trial->sign * call_delta(&trial->calls[*caller]));
    VEC_EACH (caller, &trial->callers) {
        struct call *call = &trial->calls[*caller];
        call->is_involved = call->means[trial->sign > 0 ? SIDE_BASE : SIDE_NEW] == 0 ||
                            trial->sign * call_delta(call) >= largest / 4;
    }
}

static uint32_t stack_if_inlined(struct trial *trial, uint32_t stack)
{
    uint32_t site = call_site(trial, stack);
    const struct stack_node *nodes = trial->space->stacks.nodes.items;
    trial->frames.len = 0;
    for (; stack != site; stack = nodes[stack].parent)
        if (function_of(trial, nodes[stack].item) != trial->cause->function)
            VEC_PUSH(&trial->frames, nodes[stack].item);
    ids_reverse(trial->frames.items, trial->frames.len);
    return stacks_extend(&trial->space->stacks, site, trial->frames.items, trial->frames.len);
}

// Finds the functions that only the side has which `trial->sign` points to.
static void find_lone_functions(struct trial *trial)
{
    trial->is_lone = NEW(bool, space_name_count(trial->space));
    memset(trial->is_lone, true, space_name_count(trial->space));
    VEC_EACH (slot, &trial->counts->slots) {
        if (slot->means[trial->sign > 0 ? SIDE_BASE : SIDE_NEW] == 0)
            continue;
        stack_functions(trial->space, slot->stack, &trial->frames);
        VEC_EACH (function, &trial->frames)
            trial->is_lone[*function] = false;
    }
}

// The outermost frame stays, having no caller to join.
static uint32_t stack_without_lone_functions(struct trial *trial, uint32_t stack)
{
    trial->frames.len = 0;
    stacks_append_items(&trial->space->stacks, stack, &trial->frames);
    size_t kept = 0;
    VEC_EACH (name, &trial->frames)
        if (!kept || !trial->is_lone[function_of(trial, *name)])
            trial->frames.items[kept++] = *name;
    return stacks_extend(&trial->space->stacks, EMPTY_STACK, trial->frames.items, kept);
}

// Fills, by slot, where each involved one would go if the function were inlined.
static void find_targets(struct trial *trial, id_list *targets)
{
    struct counts *counts = trial->counts;
    VEC_RESIZE(targets, counts->slots.len, 0xff);
    for (size_t i = 0; i < trial->slots.len; i++) {
        uint32_t slot = trial->slots.items[i], stack = counts->slots.items[slot].stack;
        if (!trial->calls[trial->callers.items[i]].is_involved)
            continue;
        stack = stack_if_inlined(trial, stack);
        targets->items[slot] = counts_slot(
            counts, trial->is_lone ? stack_without_lone_functions(trial, stack) : stack);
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

static bool is_clear_change(struct design design, const double *series, double least)
{
    return fabs(series_delta(design, series)) >= least &&
           fabs(series_count_t(design, series)) >= CLEAR_T;
}

// Returns the share of the function's change that its callers made up for, or 0 if it is no move.
// A change below `least` is none.
static double moved_share(const struct trial *trial, const uint32_t *targets, double least)
{
    const struct counts *counts = trial->counts;
    struct design design = counts->design;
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
        -trial->sign * series_count_t(design, sum) < OFFSET_T)
        return 0;
    for (size_t run = 0; run < design.runs; run++)
        sum[run] += callee[run];

    // A function that is gone was inlined even if the sum changed too, as it will when several
    // were. One that is new keeps the blame unless its callers shed most of what it costs.
    bool is_gone = series_side_mean(design, callee, SIDE_NEW) == 0;
    bool is_split_off =
        series_side_mean(design, callee, SIDE_BASE) == 0 && offset >= MOSTLY_SHED * change;
    bool is_move = is_gone || is_split_off || !is_clear_change(design, sum, least);
    return is_move ? fmin(offset / change, 1) : 0;
}

static void list_move(const struct trial *trial, uint32_t caller, uint32_t callee, double amount,
                      move_list *moves)
{
    struct move move = {trial->sign > 0 ? caller : callee, trial->sign > 0 ? callee : caller,
                        amount};
    VEC_EACH (known, moves)
        if (known->from == move.from && known->to == move.to)
            return;
    if (move.from != move.to)
        VEC_PUSH(moves, move);
}

static void add_move(const struct trial *trial, uint32_t caller, double share, move_list *moves)
{
    const struct call *call = &trial->calls[caller];
    double own = trial->sign * call->self_delta, least = trial->counts->least_change;
    list_move(trial, caller, trial->cause->function,
              share * (own >= least ? own : trial->sign * call_delta(call)), moves);
}

static void add_moves(const struct trial *trial, double share, move_list *moves)
{
    double largest = 0;
    VEC_EACH (caller, &trial->callers)
        largest = fmax(largest, trial->sign * call_delta(&trial->calls[*caller]));
    VEC_EACH (caller, &trial->callers) {
        const struct call *call = &trial->calls[*caller];
        if (call->is_involved &&
            trial->sign * call_delta(call) >= fmin(largest, trial->counts->least_change))
            add_move(trial, *caller, share, moves);
    }
}

static bool absorb_calls(struct trial *trial, move_list *moves)
{
    CLEANUP(id_list_deinit) id_list targets = {0};
    find_targets(trial, &targets);
    double share = moved_share(trial, targets.items, trial->counts->least_change);
    if (share == 0)
        return false;
    add_moves(trial, share, moves);
    counts_merge(trial->counts, targets.items);
    return true;
}

static bool absorb_as_callee(struct counts *counts, const struct change *cause, move_list *moves)
{
    struct space *space = &counts->set->space;
    CLEANUP(trial_deinit)
    struct trial trial = {counts, space, cause, .sign = cause->estimate.delta > 0 ? 1 : -1,
                          .calls = NEW(struct call, space_name_count(space))};
    find_calls(&trial);
    choose_calls(&trial);
    if (absorb_calls(&trial, moves))
        return true;
    // Its stacks match none on the other side if functions around it were inlined with it.
    find_lone_functions(&trial);
    return trial.is_lone[cause->function] && absorb_calls(&trial, moves);
}

// The outermost of the lone functions that a stack ends in, if the cause's function calls it.
// Else NO_ID.
static uint32_t lone_callee(const struct trial *trial, uint32_t stack)
{
    uint32_t callee = NO_ID;
    for (; stack != EMPTY_STACK; stack = trial->space->stacks.nodes.items[stack].parent) {
        uint32_t function = stack_leaf_function(trial->space, stack);
        if (!trial->is_lone[function])
            return function == trial->cause->function ? callee : NO_ID;
        callee = function;
    }
    return NO_ID;
}

// Inlined callees that are each too small to be a cause can add up to one in their caller.
static bool absorb_as_caller(struct counts *counts, const struct change *cause, move_list *moves)
{
    struct space *space = &counts->set->space;
    CLEANUP(trial_deinit)
    struct trial trial = {counts, space, cause, .sign = cause->estimate.delta > 0 ? -1 : 1};
    find_lone_functions(&trial);
    AUTO_FREE double *amounts = NEW(double, space_name_count(space));
    CLEANUP(id_list_deinit) id_list targets = {0};
    VEC_RESIZE(&targets, counts->slots.len, 0xff);
    for (size_t id = 0; id < targets.len; id++) {
        struct slot slot = counts->slots.items[id];
        uint32_t callee = slot_is_used(&slot) ? lone_callee(&trial, slot.stack) : NO_ID;
        if (callee == NO_ID)
            continue;
        amounts[callee] += trial.sign * slot_delta(&slot);
        targets.items[id] = counts_slot(counts, stack_without_lone_functions(&trial, slot.stack));
    }
    VEC_RESIZE(&targets, counts->slots.len, 0xff);
    double share = moved_share(&trial, targets.items, counts->least_change / 2);
    if (share == 0)
        return false;
    for (uint32_t callee = 0; callee < space_name_count(space); callee++)
        if (amounts[callee] > 0)
            list_move(&trial, cause->function, callee, share * amounts[callee], moves);
    counts_merge(counts, targets.items);
    return true;
}

bool moves_absorb(struct counts *counts, const change_list *causes, move_list *moves)
{
    bool has_moved = false;
    VEC_EACH (cause, causes)
        has_moved |= absorb_as_callee(counts, cause, moves);
    if (has_moved)
        return true;
    VEC_EACH (cause, causes)
        has_moved |= absorb_as_caller(counts, cause, moves);
    return has_moved;
}
