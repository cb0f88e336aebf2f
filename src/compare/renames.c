#include "compare/renames.h"

#include "base/memory.h"
#include "compare/attribution.h"

// All are rules of thumb (see compare.h). Costs are matched by their squared t, which stops
// counting at 4 standard errors: beyond that the function changed, by however much. A name or a
// callee in common outweighs that.
static const double MAX_MISMATCH = 16, SIMILARITY_WEIGHT = 24;
static const double SIMILAR = 0.6;     // enough to pair two functions whose costs differ
static const double MIN_RATIO = 0.2;   // below this, two amounts are taken to be unrelated
static const double CLOSE_RATIO = 0.9; // of two amounts, if nothing else ties them
enum { MAX_CANDIDATES = 4 }; // among more one-sided functions, some are bound to cost the same

// A one-sided function, and its best match so far on the other side.
struct candidate {
    uint32_t function;
    const struct function_cost *cost;
    enum side side;
    const struct candidate *best;
    double distance; // to the best
    size_t rivals;   // outermost one-sided functions of the other side that could be the same
};
typedef VEC(struct candidate) candidate_list;

// What a host and its one-sided functions spend in their own code.
static struct shift *sum_by_host(const struct overlay *graph)
{
    struct shift *sums = NEW(struct shift, graph->function_count);
    for (uint32_t host = 0; host < graph->function_count; host++)
        sums[host] = function_shift(graph, host);
    VEC_EACH (call, &graph->calls)
        if (means_are_one_sided(graph->functions[call->function].inclusive))
            sums[call->host] = shift_plus(sums[call->host], call_shift(graph, call));
    return sums;
}

// The share of two names that they have in common at their ends, or 1 if one holds the other.
static double name_likeness(struct str a, struct str b)
{
    size_t shorter = MIN(a.len, b.len), head = 0, tail = 0;
    if (shorter > 1 && (strstr(a.ptr, b.ptr) || strstr(b.ptr, a.ptr)))
        return 1;
    while (head < shorter && a.ptr[head] == b.ptr[head])
        head++;
    while (head + tail < shorter && a.ptr[a.len - 1 - tail] == b.ptr[b.len - 1 - tail])
        tail++;
    return (double)(head + tail) / (double)MAX(MAX(a.len, b.len), 1);
}

static double similarity(const struct overlay *graph, const struct candidate *a,
                         const struct candidate *b)
{
    const struct stack_dict *dict = &graph->counts->set->dict;
    bool shares_callee = a->cost->main_callee && a->cost->main_callee == b->cost->main_callee;
    return name_likeness(stack_dict_name(dict, a->function), stack_dict_name(dict, b->function)) +
           (shares_callee ? SIMILAR : 0);
}

static struct shift own_shift(const struct candidate *a, const struct candidate *b)
{
    return shift_plus(shift_of(a->cost->self, a->cost->noise),
                      shift_of(b->cost->self, b->cost->noise));
}

static struct shift callees_shift(const struct candidate *a, const struct candidate *b)
{
    double means[SIDE_COUNT];
    means[a->side] = a->cost->inclusive[a->side] - a->cost->self[a->side];
    means[b->side] = b->cost->inclusive[b->side] - b->cost->self[b->side];
    return shift_of(means, fmax(a->cost->noise, b->cost->noise));
}

static double mismatch(struct shift shift)
{
    return shift.variance > 0 ? fmin(shift.delta * shift.delta / shift.variance, MAX_MISMATCH) : 0;
}

static bool could_be_the_same(const struct overlay *graph, const struct candidate *a,
                              const struct candidate *b)
{
    if ((a->cost->is_library || b->cost->is_library) && similarity(graph, a, b) < SIMILAR)
        return false;
    return (overlay_find(graph, a->cost->main_call->host, b->function) ||
            overlay_find(graph, b->cost->main_call->host, a->function));
}

static void consider(struct candidate *candidate, const struct candidate *other, double distance)
{
    candidate->rivals += other->cost->main_call->is_direct;
    if (!candidate->best || distance < candidate->distance) {
        candidate->best = other;
        candidate->distance = distance;
    }
}

static void weigh_pair(const struct overlay *graph, struct candidate *gone, struct candidate *fresh)
{
    // Being at different levels below the host counts as much as one more standard error in cost.
    bool is_level = gone->cost->main_call->is_direct == fresh->cost->main_call->is_direct;
    double distance = mismatch(own_shift(gone, fresh)) + mismatch(callees_shift(gone, fresh)) -
                      SIMILARITY_WEIGHT * similarity(graph, gone, fresh) + !is_level;
    consider(gone, fresh, distance);
    consider(fresh, gone, distance);
}

static bool is_same_function(const struct overlay *graph, const struct shift *by_host,
                             const struct candidate *gone, const struct candidate *fresh)
{
    struct shift own = own_shift(gone, fresh), host = by_host[gone->cost->main_call->host];
    bool has_changed = shift_exceeds(own, CLEAR_T);
    if (!has_changed && !shift_exceeds(callees_shift(gone, fresh), CLEAR_T))
        return true;
    // If its neighbours made up for part of the change, then code was split or merged instead.
    struct shift neighbours = shift_minus(host, own);
    if (has_changed && -neighbours.delta / own.delta > MIN_RATIO &&
        shift_exceeds(neighbours, CLEAR_T))
        return false;
    double before = gone->cost->inclusive[SIDE_BASE], after = fresh->cost->inclusive[SIDE_NEW];
    return similarity(graph, gone, fresh) >= SIMILAR ||
           (gone->rivals <= 1 && fresh->rivals <= 1 &&
            fmin(before, after) >= MIN_RATIO * fmax(before, after));
}

static void add_candidates(const struct overlay *graph, bool is_direct,
                           candidate_list sides[SIDE_COUNT])
{
    for (uint32_t function = 0; function < graph->function_count; function++) {
        const struct function_cost *cost = &graph->functions[function];
        enum side side = means_side(cost->inclusive);
        if (cost->main_call && cost->main_call->is_direct == is_direct &&
            means_are_one_sided(cost->inclusive) &&
            cost->inclusive[side] >= graph->counts->min_change / 2)
            VEC_PUSH(&sides[side], {function, cost, side});
    }
}

static void add_rename(move_list *moves, const struct candidate *gone,
                       const struct candidate *fresh)
{
    VEC_PUSH(moves, {MOVE_RENAMED, gone->function, fresh->function,
                     fmin(gone->cost->inclusive[SIDE_BASE], fresh->cost->inclusive[SIDE_NEW])});
}

void renames_find(struct overlay *graph, move_list *moves)
{
    candidate_list sides[SIDE_COUNT] = {0};
    add_candidates(graph, true, sides);
    add_candidates(graph, false, sides);
    VEC_EACH (gone, &sides[SIDE_BASE])
        VEC_EACH (fresh, &sides[SIDE_NEW]) {
            if (!gone->cost->main_call->is_direct && !fresh->cost->main_call->is_direct)
                break; // they wait until their callers are paired
            if (could_be_the_same(graph, gone, fresh))
                weigh_pair(graph, gone, fresh);
        }

    AUTO_FREE struct shift *by_host = sum_by_host(graph);
    AUTO_FREE uint32_t *new_names = NEW(uint32_t, graph->function_count);
    VEC_EACH (gone, &sides[SIDE_BASE]) {
        const struct candidate *fresh = gone->best;
        if (!fresh || fresh->best != gone || !is_same_function(graph, by_host, gone, fresh))
            continue;
        new_names[gone->function] = fresh->function;
        add_rename(moves, gone, fresh);
    }
    VEC_EACH (call, &graph->calls)
        if (new_names[call->function])
            call->target = new_names[call->function];
    VEC_FREE(&sides[SIDE_BASE]);
    VEC_FREE(&sides[SIDE_NEW]);
}

static bool costs_the_same(const struct candidate *gone, const struct candidate *fresh)
{
    double before = gone->cost->self[SIDE_BASE], after = fresh->cost->self[SIDE_NEW];
    return !gone->cost->is_library && !fresh->cost->is_library &&
           fmin(before, after) > CLOSE_RATIO * fmax(before, after) &&
           !shift_exceeds(own_shift(gone, fresh), CLEAR_T) &&
           !shift_exceeds(callees_shift(gone, fresh), CLEAR_T);
}

void renames_find_elsewhere(struct overlay *graph, move_list *moves)
{
    candidate_list sides[SIDE_COUNT] = {0};
    add_candidates(graph, true, sides);
    add_candidates(graph, false, sides);
    if (sides[SIDE_BASE].len <= MAX_CANDIDATES && sides[SIDE_NEW].len <= MAX_CANDIDATES)
        VEC_EACH (gone, &sides[SIDE_BASE])
            VEC_EACH (fresh, &sides[SIDE_NEW])
                if (costs_the_same(gone, fresh)) {
                    gone->best = fresh;
                    gone->rivals++;
                    fresh->rivals++;
                }
    VEC_EACH (gone, &sides[SIDE_BASE]) {
        if (gone->rivals != 1 || gone->best->rivals != 1)
            continue;
        add_rename(moves, gone, gone->best);
        VEC_EACH (call, &graph->calls)
            if (call->function == gone->function)
                call->target = gone->best->function;
    }
    VEC_FREE(&sides[SIDE_BASE]);
    VEC_FREE(&sides[SIDE_NEW]);
}
