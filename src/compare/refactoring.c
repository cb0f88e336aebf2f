#include "compare/refactoring.h"

#include "base/memory.h"
#include "compare/attribution.h"
#include "compare/renames.h"

// These are rules of thumb (see compare.h). A part is most of an amount if it is this share of it.
static const double MOSTLY = 0.75;

// A call below this share of its function's largest is ignored: it would only add its host's noise.
static const double MINOR_CALL = 0.25;

enum {
    MAX_BYSTANDERS = 1, // other clear changes under a host, beside the two that are to be joined
    MAX_STEPS = 64,
};

static double sign_of(enum side side)
{
    return side == SIDE_NEW ? 1 : -1;
}

static enum side other_side(enum side side)
{
    return side == SIDE_NEW ? SIDE_BASE : SIDE_NEW;
}

static bool is_clear(const struct overlay *graph, struct shift shift)
{
    return fabs(shift.delta) >= graph->counts->min_change && shift_exceeds(shift, CLEAR_T);
}

// Whether `other` went the opposite way to `delta`, by at least half as much.
static bool offsets(struct shift other, double delta)
{
    return -other.delta / delta >= 0.5 && shift_exceeds(other, OFFSET_T);
}

// Where noise leaves it open, a function that is gone is taken to have moved, and one that is new
// to be new: a missed speed-up does less harm than a missed slowdown.
static bool is_offset(struct shift other, double delta, enum side side)
{
    return side == SIDE_BASE ? -other.delta / delta >= 0.5 : offsets(other, delta);
}

static bool cancels(const struct overlay *graph, struct shift other, struct shift shift)
{
    return offsets(other, shift.delta) && !is_clear(graph, shift_plus(other, shift)) &&
           -other.delta / shift.delta <= 2;
}

static void add_move(move_list *moves, const struct call *call, uint32_t partner, double share)
{
    double delta = means_delta(call->self);
    if (delta != 0)
        VEC_PUSH(moves, {MOVE_CODE, delta > 0 ? partner : call->function,
                         delta > 0 ? call->function : partner, fabs(delta) * fmin(share, 1)});
}

static void rename_own_time(const struct overlay *graph, uint32_t function, uint32_t target,
                            move_list *moves)
{
    VEC_EACH (call, &graph->calls)
        if (call->function == function) {
            call->target = target;
            call->is_own_time_only = true;
            add_move(moves, call, target, 1);
        }
}

// Calls that only one side has.

// A host's one-sided calls, by the side that has them.
struct pool {
    struct shift sums[SIDE_COUNT];
    const struct call *largest[SIDE_COUNT];
    const struct call *only; // if set, the host made up for this call and for no other
    bool is_replaced;        // nothing here is a move
};

// Not so if the function's time only went to or came from another of its callers.
static bool is_loose(const struct overlay *graph, const struct call *call)
{
    if (!call->host || !means_are_one_sided(call->inclusive) || means_sum(call->self) == 0)
        return false;
    if (graph->functions[call->function].is_library)
        return false;
    struct shift here = call_shift(graph, call), all = function_shift(graph, call->function);
    return !offsets(shift_minus(all, here), here.delta);
}

static struct shift pool_whole(const struct overlay *graph, const struct pool *pool, uint32_t host)
{
    return shift_plus(function_shift(graph, host),
                      shift_plus(pool->sums[SIDE_BASE], pool->sums[SIDE_NEW]));
}

// If most of a program gave way to something of another size, then its parts say more than its
// root would. If one function is most of either side, it was only split or merged.
static bool is_replaced(const struct counts *counts, const struct pool *pool)
{
    double before = -pool->sums[SIDE_BASE].delta, after = pool->sums[SIDE_NEW].delta;
    return before > observations_side_mean(counts->design, counts->totals, SIDE_BASE) / 2 &&
           after > observations_side_mean(counts->design, counts->totals, SIDE_NEW) / 2 &&
           fmin(before, after) < MOSTLY * fmax(before, after) &&
           pool->largest[SIDE_BASE]->self[SIDE_BASE] < MOSTLY * before &&
           pool->largest[SIDE_NEW]->self[SIDE_NEW] < MOSTLY * after;
}

static struct pool *gather_pools(const struct overlay *graph)
{
    struct pool *pools = NEW(struct pool, graph->function_count);
    VEC_EACH (call, &graph->calls) {
        if (!is_loose(graph, call))
            continue;
        struct pool *pool = &pools[call->host];
        enum side side = means_side(call->self);
        pool->sums[side] = shift_plus(pool->sums[side], call_shift(graph, call));
        if (!pool->largest[side] || call->self[side] > pool->largest[side]->self[side])
            pool->largest[side] = call;
    }
    VEC_EACH (call, &graph->calls) {
        struct pool *pool = &pools[call->host];
        if (!is_loose(graph, call))
            continue;
        pool->is_replaced = is_replaced(graph->counts, pool);
        struct shift host = function_shift(graph, call->host);
        if (is_clear(graph, pool_whole(graph, pool, call->host)) && is_clear(graph, host) &&
            cancels(graph, host, call_shift(graph, call)))
            pool->only = call;
    }
    return pools;
}

// The share of a loose call that its host and the other side's calls there made up for, with the
// variance of that share. Calls of the same side cannot be told apart, so they share alike.
static struct shift offset_share(const struct overlay *graph, const struct pool *pool,
                                 const struct call *call)
{
    if (pool->is_replaced || (pool->only && pool->only != call))
        return (struct shift){0};
    enum side side = means_side(call->self);
    double size = pool->only ? means_delta(call->self) : pool->sums[side].delta;
    struct shift offset = function_shift(graph, call->host);
    if (!pool->only)
        offset = shift_plus(offset, pool->sums[other_side(side)]);
    return (struct shift){-offset.delta / size, offset.variance / (size * size)};
}

// A function may have many callers, each with too little of it to tell anything.
struct evidence {
    double largest, size;
    struct shift offset;
};

static struct evidence *gather_evidence(const struct overlay *graph, const struct pool *pools)
{
    struct evidence *all = NEW(struct evidence, SIDE_COUNT * graph->function_count);
    VEC_EACH (call, &graph->calls) {
        struct evidence *evidence = &all[SIDE_COUNT * call->function + means_side(call->self)];
        if (is_loose(graph, call))
            evidence->largest = fmax(evidence->largest, means_sum(call->self));
    }
    VEC_EACH (call, &graph->calls) {
        struct evidence *evidence = &all[SIDE_COUNT * call->function + means_side(call->self)];
        double size = means_sum(call->self);
        if (!is_loose(graph, call) || size < MINOR_CALL * evidence->largest)
            continue;
        struct shift share = offset_share(graph, &pools[call->host], call);
        evidence->size += size;
        evidence->offset.delta -= size * share.delta;
        evidence->offset.variance += size * size * share.variance;
    }
    return all;
}

// Returns the share of a loose call that only moved, or 0.
static double moved_share(const struct overlay *graph, const struct pool *pool,
                          const struct evidence *evidence, const struct call *call)
{
    double least = graph->counts->min_change / 2;
    enum side side = means_side(call->self);
    struct shift share = offset_share(graph, pool, call);
    if (fabs(pool->sums[side].delta) >= least && is_offset(share, -1, side))
        return share.delta;
    bool is_refuted = share.delta < 0.5 &&
                      shift_exceeds((struct shift){1 - share.delta, share.variance}, CLEAR_T);
    return !is_refuted && evidence->size >= least &&
                   is_offset(evidence->offset, evidence->size, side)
               ? -evidence->offset.delta / evidence->size
               : 0;
}

// Whether the time went from call to call, and not to or from the host itself.
static bool bypasses_host(const struct overlay *graph, const struct pool *pool, uint32_t host)
{
    struct shift own = function_shift(graph, host);
    double gone = -pool->sums[SIDE_BASE].delta, fresh = pool->sums[SIDE_NEW].delta;
    return !pool->only && fmin(gone, fresh) >= graph->counts->min_change / 2 &&
           !(shift_exceeds(own, OFFSET_T) && fabs(own.delta) >= (1 - MOSTLY) * fmin(gone, fresh));
}

static void join_call(const struct overlay *graph, const struct pool *pool, struct call *call,
                      double share, move_list *moves)
{
    if (!bypasses_host(graph, pool, call->host)) {
        call->target = call->host;
        add_move(moves, call, call->host, share);
        return;
    }
    // What was merged into one function keeps its name. Of several, any could hold a change, so
    // they go by the function that they were split from, or else by their host.
    const struct call *heir = pool->largest[SIDE_NEW], *source = pool->largest[SIDE_BASE];
    bool is_merge = heir->self[SIDE_NEW] >= MOSTLY * pool->sums[SIDE_NEW].delta;
    bool is_split = source->self[SIDE_BASE] >= MOSTLY * -pool->sums[SIDE_BASE].delta;
    const struct call *namesake = is_merge ? heir : is_split ? source : NULL;
    if (call != namesake)
        call->target = namesake ? namesake->function : call->host;
    call->is_own_time_only = true;
    if (means_side(call->self) == (is_merge ? SIDE_BASE : SIDE_NEW))
        add_move(moves, call, is_merge ? heir->function : source->function, share);
}

static void join_loose_calls(struct overlay *graph, move_list *moves)
{
    AUTO_FREE struct pool *pools = gather_pools(graph);
    AUTO_FREE struct evidence *evidence = gather_evidence(graph, pools);
    VEC_EACH (call, &graph->calls) {
        if (!is_loose(graph, call))
            continue;
        const struct pool *pool = &pools[call->host];
        size_t place = SIDE_COUNT * call->function + means_side(call->self);
        double share = moved_share(graph, pool, &evidence[place], call);
        if (share > 0)
            join_call(graph, pool, call, share, moves);
    }
}

// The function that has a one-sided function's main callee on the other side, or 0.
static uint32_t other_caller(const struct overlay *graph, uint32_t function)
{
    const struct function_cost *cost = &graph->functions[function];
    if (!means_are_one_sided(cost->inclusive) || !cost->main_callee ||
        means_sum(cost->inclusive) < graph->counts->min_change)
        return 0;
    const uint32_t *callers = graph->functions[cost->main_callee].main_callers;
    enum side side = means_side(cost->inclusive);
    return callers[side] == function ? callers[other_side(side)] : 0;
}

// If a function is gone and a neighbour now calls what it called, then it was merged into that one.
// Its other callees then get the right host, so this comes early.
static void join_merged_callers(struct overlay *graph, move_list *moves)
{
    VEC_EACH (call, &graph->calls) {
        const struct function_cost *cost = &graph->functions[call->function];
        uint32_t heir = other_caller(graph, call->function);
        if (!heir || cost->inclusive[SIDE_NEW] > 0 || !overlay_find(graph, call->host, heir) ||
            means_are_one_sided(graph->functions[heir].inclusive))
            continue;
        struct shift change = function_shift(graph, call->function);
        if (is_clear(graph, change) &&
            !is_offset(function_shift(graph, heir), change.delta, SIDE_BASE))
            continue;
        call->target = heir;
        add_move(moves, call, heir, 1);
        VEC_PUSH(moves, {MOVE_CALLS, call->function, heir, cost->inclusive[SIDE_BASE]});
    }
}

// Own time may follow the callees anywhere. An edit outdates the amounts around it, so this makes
// just one.
static void follow_callees(struct overlay *graph, move_list *moves)
{
    for (uint32_t function = 0; function < graph->function_count; function++) {
        uint32_t partner = other_caller(graph, function);
        struct shift change = function_shift(graph, function);
        enum side side = means_side(graph->functions[function].inclusive);
        if (!partner || !is_clear(graph, change) ||
            !is_offset(function_shift(graph, partner), change.delta, side))
            continue;
        // The result should have a name that the new side has.
        if (graph->functions[partner].inclusive[SIDE_NEW] > 0)
            rename_own_time(graph, function, partner, moves);
        else
            rename_own_time(graph, partner, function, moves);
        return;
    }
}

// Code that is inlined through a thin wrapper lands in the wrapper's caller. This makes one edit
// too.
static void join_past_hosts(struct overlay *graph, move_list *moves)
{
    VEC_EACH (call, &graph->calls) {
        const struct function_cost *cost = &graph->functions[call->function];
        struct shift change = function_shift(graph, call->function);
        if (call != cost->main_call || !means_are_one_sided(cost->inclusive) ||
            !is_clear(graph, change))
            continue;
        const struct call *host_call = graph->functions[call->host].main_call;
        uint32_t outer = host_call ? host_call->host : 0;
        if (outer && is_clear(graph, function_shift(graph, outer)) &&
            cancels(graph, function_shift(graph, outer), change)) {
            rename_own_time(graph, call->function, outer, moves);
            return;
        }
    }
}

// Functions that both sides have, and those of libraries.

typedef VEC(struct call *) call_list;

// Lists the calls that carry a function's change.
static void find_changed_calls(const struct overlay *graph, uint32_t function, call_list *calls)
{
    double sign = sign_of(means_side(graph->functions[function].self)), largest = 0;
    VEC_EACH (call, &graph->calls)
        if (call->function == function)
            largest = fmax(largest, sign * means_delta(call->self));
    calls->len = 0;
    VEC_EACH (call, &graph->calls)
        if (call->function == function && call->host &&
            sign * means_delta(call->self) >= MINOR_CALL * largest)
            VEC_PUSH(calls, call);
}

// As when a compiler inlines some of a function's calls, or the first few of its lines. The call
// graph gives no hint of that, so the callers' change must be clear by itself.
static bool join_with_callers(const struct overlay *graph, const call_list *calls, move_list *moves)
{
    struct shift change = {0}, callers = {0};
    VEC_EACH (call, calls) {
        change = shift_plus(change, call_shift(graph, *call));
        callers = shift_plus(callers, function_shift(graph, (*call)->host));
    }
    if (!is_clear(graph, change) || !shift_exceeds(callers, CLEAR_T) ||
        !cancels(graph, callers, change))
        return false;
    VEC_EACH (call, calls) {
        (*call)->target = (*call)->host;
        add_move(moves, *call, (*call)->host, -callers.delta / change.delta);
    }
    return true;
}

static bool is_beside(const struct overlay *graph, uint32_t function, const call_list *calls)
{
    const struct function_cost *cost = &graph->functions[function];
    if (!cost->main_call || !means_are_one_sided(cost->inclusive) || cost->is_library ||
        means_side(cost->inclusive) == means_side(calls->items[0]->self))
        return false;
    VEC_EACH (call, calls)
        if ((*call)->host == cost->main_call->host)
            return true;
    return false;
}

// Among many changes, some are bound to be equal by chance.
static bool is_crowded(const struct overlay *graph, const struct call *call)
{
    size_t count = 0;
    VEC_EACH (other, &graph->calls)
        count += other->host == call->host && is_clear(graph, call_shift(graph, other));
    return count > MAX_BYSTANDERS + 2;
}

// As when a function takes over another's work, or hands part of its own to new ones that its
// callers call too. The partner is a single one-sided function, or all that there are.
static bool join_with_siblings(const struct overlay *graph, const call_list *calls,
                               move_list *moves)
{
    uint32_t function = calls->items[0]->function, single = NO_ID;
    struct shift change = function_shift(graph, function), all = {0};
    for (uint32_t other = 0; other < graph->function_count; other++) {
        if (!is_beside(graph, other, calls))
            continue;
        all = shift_plus(all, function_shift(graph, other));
        if (cancels(graph, function_shift(graph, other), change))
            single = other;
    }
    if (cancels(graph, all, change))
        single = NO_ID;
    else if (single == NO_ID || is_crowded(graph, graph->functions[single].main_call))
        return false;
    for (uint32_t other = 0; other < graph->function_count; other++)
        if (single == NO_ID ? is_beside(graph, other, calls) : other == single)
            rename_own_time(graph, other, function, moves);
    return true;
}

// This too makes just one edit.
static void join_equal_amounts(struct overlay *graph, move_list *moves)
{
    call_list calls = {0};
    bool is_joined = false;
    for (uint32_t function = 0; !is_joined && function < graph->function_count; function++) {
        const struct function_cost *cost = &graph->functions[function];
        if (!is_clear(graph, function_shift(graph, function)) ||
            (means_are_one_sided(cost->inclusive) && !cost->is_library))
            continue;
        find_changed_calls(graph, function, &calls);
        is_joined = calls.len && (join_with_callers(graph, &calls, moves) ||
                                  (!cost->is_library && join_with_siblings(graph, &calls, moves)));
    }
    VEC_FREE(&calls);
}

static bool undo_one_step(struct counts *counts, const double *noise, bool finds_renames,
                          move_list *moves)
{
    static void (*const steps[])(struct overlay *, move_list *) = {
        renames_find,       join_merged_callers, join_loose_calls,      follow_callees,
        join_equal_amounts, join_past_hosts,     renames_find_elsewhere};
    CLEANUP(overlay_deinit) struct overlay graph = {0};
    overlay_init(&graph, counts, noise);
    for (size_t i = finds_renames ? 0 : 1; i < COUNT_OF(steps); i++) {
        steps[i](&graph, moves);
        if (overlay_apply(&graph))
            return true;
    }
    return false;
}

bool refactorings_undo(struct counts *counts, move_list *moves)
{
    CLEANUP(features_deinit) struct features features = {0};
    features_init(&features, counts);
    AUTO_FREE double *noise = features_noise(&features, counts);
    int steps = 0;
    // Renames take a step for each level of nesting, and must leave some steps for the rest.
    while (steps < MAX_STEPS && undo_one_step(counts, noise, steps < MAX_STEPS / 2, moves))
        steps++;
    return steps > 0;
}
