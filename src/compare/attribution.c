#include "compare/attribution.h"

#include "base/memory.h"
#include "compare/rerouting.h"

// None of these five is derived. BLAME_SHARE was tuned and the others are rules of thumb; compare.h
// says how to check them. They choose which function is named for a significant change.
static const double BLAME_SHARE = 0.75;   // of a change: enough to take the blame for it
static const double FAIR_PART = 0.1;      // of a weight or a change: too much to overlook
static const double LIKE_GROWTH = 0.6;    // two log ratios are alike if each is this of the other
static const double WHOLE_PROGRAM = 0.95; // of both totals: a function that says no more than they
static const double UNEVEN_T = 4;         // above CLEAR_T, since each caller has many parts to try

// A significant feature, less the stacks that causes have taken.
struct candidate {
    uint32_t id;
    const struct feature *feature;
    double *observations;
    double t, delta, weight;
    double first_t, first_weight;
    bool is_on_both_sides, is_whole_program; // as it was at first
    bool is_done;
};

struct search {
    const struct counts *counts;
    const struct features *features;
    struct design design;
    VEC(struct candidate) candidates;
    double totals[SIDE_COUNT]; // of the slots' means
    bool *is_taken;            // by slot
    uint32_t *cause_of_slot;

    const struct candidate *focus; // what `in_focus` and `overlaps` are of
    bool *in_focus;                // by slot
    double *overlaps;              // observations of what each feature shares with the focus
    double *rest;                  // scratch space, by run
};

static double sign_of(const struct candidate *candidate)
{
    return candidate->first_t > 0 ? 1 : -1;
}

static void candidate_measure(struct candidate *candidate, struct design design)
{
    candidate->t = observations_count_t(design, candidate->observations);
    candidate->delta = observations_delta(design, candidate->observations);
    candidate->weight = observations_mean(design, candidate->observations);
}

static bool is_on_both_sides(struct design design, const double *observations)
{
    return observations_side_mean(design, observations, SIDE_BASE) > 0 &&
           observations_side_mean(design, observations, SIDE_NEW) > 0;
}

static void focus_on(struct search *search, const struct candidate *candidate)
{
    if (search->focus == candidate)
        return;
    search->focus = candidate;
    for (size_t slot = 0; slot < search->counts->slots.len; slot++)
        search->in_focus[slot] =
            !search->is_taken[slot] && features_hold(search->features, candidate->id, slot);
    features_sum(search->features, search->counts, search->in_focus, search->overlaps);
}

static const double *overlap_with_focus(const struct search *search, const struct candidate *other)
{
    return search->overlaps + other->id * search->design.runs;
}

// The share of the focus's change that lies in the other candidate too.
static double explained_by(const struct search *search, const struct candidate *other)
{
    return observations_delta(search->design, overlap_with_focus(search, other)) /
           search->focus->delta;
}

static void subtract(struct design design, const double *whole, const double *part, double *rest)
{
    for (size_t run = 0; run < design.runs; run++) {
        double left = whole[run] - part[run];
        rest[run] = left > 1e-9 * whole[run] ? left : 0; // the rest is rounding error
    }
}

// Whether what `whole` holds beside `part` clearly changed too, by at least `likeness` of `growth`.
static bool rest_changed_too(const struct search *search, const struct candidate *whole,
                             const double *part, double growth, double likeness)
{
    subtract(search->design, whole->observations, part, search->rest);
    return sign_of(whole) * observations_count_t(search->design, search->rest) >= CLEAR_T &&
           fabs(observations_growth(search->design, search->rest)) >= likeness * fabs(growth);
}

static bool is_open_function(const struct candidate *candidate)
{
    return !candidate->is_done && candidate->feature->kind != FEATURE_STACK;
}

static bool is_deeper(const struct candidate *a, const struct candidate *b)
{
    if (fabs(a->weight - b->weight) > 1e-9 * b->weight)
        return a->weight < b->weight;
    if (a->feature->kind != b->feature->kind)
        return a->feature->kind < b->feature->kind;
    return a->feature->depth > b->feature->depth;
}

static bool is_stronger(const struct candidate *a, const struct candidate *b)
{
    return !b || fabs(a->t) > fabs(b->t) + 1e-9;
}

// The lightest function that holds most of the caller's change, with little change outside it.
static struct candidate *narrow(struct search *search, struct candidate *caller)
{
    focus_on(search, caller);
    struct candidate *best = caller;
    VEC_EACH (other, &search->candidates)
        if (is_open_function(other) && is_deeper(other, best) &&
            sign_of(other) == sign_of(caller) && explained_by(search, other) >= BLAME_SHARE &&
            !rest_changed_too(search, caller, overlap_with_focus(search, other),
                              observations_growth(search->design, other->observations), 0.5))
            best = other;
    return best;
}

// Whether `part` of the focus outgrew the rest of it, by more than noise.
static bool stands_out(const struct search *search, const double *part)
{
    struct design design = search->design;
    const struct candidate *whole = search->focus;
    double *rest = search->rest, sign = sign_of(whole);
    subtract(design, whole->observations, part, rest);
    enum side lighter = sign > 0 ? SIDE_BASE : SIDE_NEW;
    if (observations_side_mean(design, rest, lighter) <=
            FAIR_PART * observations_side_mean(design, whole->observations, lighter) ||
        sign * observations_growth(design, rest) >=
            LIKE_GROWTH * sign * observations_growth(design, part))
        return false;

    double sampling_variance = 0;
    for (size_t run = 0; run < design.runs; run++) {
        sampling_variance += (1 / (part[run] + 0.5) + 1 / (rest[run] + 0.5)) / (double)design.runs;
        rest[run] = log((part[run] + 0.5) / (rest[run] + 0.5));
    }
    return sign * observations_t(design, rest, sampling_variance) >= UNEVEN_T;
}

// Whether the other candidate is a smaller function that owes most of its change to the focus.
static bool is_part_of_focus(const struct search *search, const struct candidate *other)
{
    const struct candidate *whole = search->focus;
    return is_open_function(other) && sign_of(other) == sign_of(whole) &&
           other->weight < (1 - FAIR_PART) * whole->weight &&
           explained_by(search, other) * whole->delta / other->delta >= BLAME_SHARE;
}

static bool parts_stand_out_together(const struct search *search, const bool *is_part)
{
    const struct features *features = search->features;
    AUTO_FREE bool *chosen = NEW(bool, search->counts->slots.len);
    for (size_t slot = 0; slot < search->counts->slots.len; slot++)
        for (size_t i = features->starts[slot];
             search->in_focus[slot] && i < features->starts[slot + 1]; i++)
            chosen[slot] |= is_part[features->members.items[i]];
    AUTO_FREE double *sum = NEW(double, search->design.runs);
    counts_sum(search->counts, chosen, sum);
    return observations_delta(search->design, sum) / search->focus->delta >= BLAME_SHARE &&
           stands_out(search, sum);
}

// A caller isn't to blame if only some of what it calls changed. Returns the strongest such part,
// or NULL if the caller changed evenly.
static struct candidate *uneven_part(struct search *search, const struct candidate *caller)
{
    focus_on(search, caller);
    AUTO_FREE bool *is_part = NEW(bool, search->features->list.len);
    struct candidate *strongest = NULL, *outstanding = NULL;
    VEC_EACH (other, &search->candidates) {
        if (!is_part_of_focus(search, other))
            continue;
        is_part[other->id] = true;
        if (is_stronger(other, strongest))
            strongest = other;
        if (is_stronger(other, outstanding) && explained_by(search, other) >= FAIR_PART &&
            stands_out(search, overlap_with_focus(search, other)))
            outstanding = other;
    }
    if (outstanding)
        return outstanding;
    return strongest && parts_stand_out_together(search, is_part) ? strongest : NULL;
}

static struct candidate *descend(struct search *search, struct candidate *pick)
{
    while (pick->feature->kind == FEATURE_INCLUSIVE) {
        struct candidate *deeper = narrow(search, pick);
        if (deeper == pick)
            deeper = uneven_part(search, pick);
        if (!deeper)
            break;
        pick = deeper;
    }
    return pick;
}

// The lightest caller of the pick whose other work changed alike, or NULL.
static struct candidate *common_caller(struct search *search, const struct candidate *pick)
{
    focus_on(search, pick);
    struct candidate *best = NULL;
    VEC_EACH (other, &search->candidates) {
        if (other->is_done || other->feature->kind != FEATURE_INCLUSIVE ||
            other->weight <= pick->weight || sign_of(other) != sign_of(pick) ||
            (best && !is_deeper(other, best)) || explained_by(search, other) < BLAME_SHARE)
            continue;
        const double *shared = overlap_with_focus(search, other);
        double growth = fabs(observations_growth(search->design, shared));
        if (rest_changed_too(search, other, shared, growth, LIKE_GROWTH) &&
            LIKE_GROWTH * fabs(observations_growth(search->design, search->rest)) <= growth)
            best = other;
    }
    return best && !uneven_part(search, best) ? best : NULL;
}

// New code often comes as several functions. If the pick is new, returns its lightest caller whose
// other work at least doubled too; and likewise for what is gone. Else NULL.
static struct candidate *rewritten_caller(struct search *search, const struct candidate *pick)
{
    if (pick->is_on_both_sides)
        return NULL;
    focus_on(search, pick);
    struct candidate *best = NULL;
    VEC_EACH (other, &search->candidates)
        if (!other->is_done && other->feature->kind == FEATURE_INCLUSIVE &&
            !other->is_whole_program && other->weight > pick->weight &&
            sign_of(other) == sign_of(pick) && (!best || is_deeper(other, best)) &&
            explained_by(search, other) >= BLAME_SHARE &&
            rest_changed_too(search, other, overlap_with_focus(search, other), log(2), 1) &&
            observations_delta(search->design, search->rest) / other->delta > 1 - BLAME_SHARE)
            best = other;
    return best;
}

// Single stacks wait until no function is left.
static struct candidate *strongest_candidate(const struct search *search)
{
    struct candidate *function = NULL, *stack = NULL;
    VEC_EACH (candidate, &search->candidates) {
        struct candidate **best = candidate->feature->kind == FEATURE_STACK ? &stack : &function;
        if (!candidate->is_done && is_stronger(candidate, *best))
            *best = candidate;
    }
    return function ? function : stack;
}

static uint32_t main_stack_of_focus(const struct search *search)
{
    const struct slot *slots = search->counts->slots.items, *best = NULL;
    double sign = sign_of(search->focus);
    for (size_t slot = 0; slot < search->counts->slots.len; slot++)
        if (search->in_focus[slot] &&
            (!best || sign * slot_delta(&slots[slot]) > sign * slot_delta(best)))
            best = &slots[slot];
    return best ? best->stack : EMPTY_STACK;
}

static struct change describe_focus(const struct search *search, double p)
{
    const struct candidate *pick = search->focus;
    const struct feature *feature = pick->feature;
    struct change change = {
        .kind = feature->kind,
        .function = feature->kind == FEATURE_STACK
                        ? stack_leaf_function(&search->counts->set->dict, feature->subject)
                        : feature->subject,
        .via = main_stack_of_focus(search),
        .is_remainder = pick->weight < (1 - FAIR_PART) * pick->first_weight,
        .estimate = observations_estimate(search->design, pick->observations, pick->weight),
    };
    change.estimate.p = p;
    change.estimate.is_significant = true;
    change.estimate.is_beyond_drift = observations_is_beyond_drift(
        search->design, pick->observations, search->counts->min_change);
    return change;
}

// Gives the focus's stacks to a cause, and retires the candidates that they explained.
static void take_focus(struct search *search, uint32_t cause)
{
    for (size_t slot = 0; slot < search->counts->slots.len; slot++)
        if (search->in_focus[slot]) {
            search->is_taken[slot] = true;
            search->cause_of_slot[slot] = cause;
        }
    VEC_EACH (other, &search->candidates) {
        const double *shared = overlap_with_focus(search, other);
        other->is_done |= other == search->focus;
        if (other->is_done || observations_mean(search->design, shared) == 0)
            continue;
        subtract(search->design, other->observations, shared, other->observations);
        candidate_measure(other, search->design);
        other->is_done = sign_of(other) * other->delta < search->counts->min_change ||
                         sign_of(other) * other->t < fmin(CLEAR_T, 0.8 * fabs(other->first_t));
        // If a caller was on both sides and its rest is on only one, then it was a callee that
        // vanished or appeared.
        other->is_done |= other->feature->kind == FEATURE_INCLUSIVE && other->is_on_both_sides &&
                          !is_on_both_sides(search->design, other->observations);
    }
    search->focus = NULL;
}

// Lists them in `moves` unless that is NULL.
static void retire_rerouted(struct search *search, move_list *moves)
{
    AUTO_FREE double *rerouted = NEW(double, search->features->list.len);
    rerouting_find(search->counts, search->features, search->is_taken, rerouted);
    VEC_EACH (candidate, &search->candidates) {
        double amount = rerouted[candidate->id];
        candidate->is_done |= amount > 0;
        if (moves && amount > 0 && candidate->feature->kind == FEATURE_INCLUSIVE)
            rerouting_describe(search->counts, search->features, candidate->id, amount, moves);
    }
}

static void add_candidate(struct search *search, uint32_t id, struct arena *arena)
{
    struct candidate candidate = {id, &search->features->list.items[id],
                                  ARENA_NEW(arena, double, search->design.runs)};
    memcpy(candidate.observations, features_observations(search->features, id),
           search->design.runs * sizeof(double));
    candidate_measure(&candidate, search->design);
    candidate.first_t = candidate.t;
    candidate.first_weight = candidate.weight;
    candidate.is_on_both_sides = is_on_both_sides(search->design, candidate.observations);
    candidate.is_whole_program = candidate.feature->kind == FEATURE_INCLUSIVE;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        candidate.is_whole_program &=
            observations_side_mean(search->design, candidate.observations, side) >=
            WHOLE_PROGRAM * search->totals[side];
    if (candidate.t * candidate.delta > 0)
        VEC_PUSH(&search->candidates, candidate);
}

void causes_find(const struct counts *counts, const struct features *features, const double *p,
                 struct verdict *verdict, uint32_t *cause_of_slot)
{
    const struct estimate *total = &verdict->total;
    change_list *causes = &verdict->changes;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct search search = {
        .counts = counts,
        .features = features,
        .design = counts->design,
        .cause_of_slot = cause_of_slot,
        .is_taken = ARENA_NEW(&arena, bool, counts->slots.len),
        .in_focus = ARENA_NEW(&arena, bool, counts->slots.len),
        .overlaps = ARENA_NEW(&arena, double, features->list.len * counts->design.runs),
        .rest = ARENA_NEW(&arena, double, counts->design.runs),
    };
    memset(cause_of_slot, 0xff, counts->slots.len * sizeof *cause_of_slot);
    VEC_EACH (slot, &counts->slots)
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            search.totals[side] += slot->means[side];
    for (uint32_t id = 0; id < features->tested; id++)
        if (!isnan(p[id]))
            add_candidate(&search, id, &arena);
    if (search.candidates.len)
        retire_rerouted(&search, &verdict->moves);

    for (struct candidate *pick; (pick = strongest_candidate(&search));
         retire_rerouted(&search, NULL)) {
        pick = descend(&search, pick);
        for (struct candidate *caller;
             (caller = common_caller(&search, pick) ?: rewritten_caller(&search, pick));)
            pick = caller;
        focus_on(&search, pick);
        if (pick->is_whole_program && total->p <= verdict->alpha &&
            total->delta * pick->delta > 0) {
            take_focus(&search, NO_ID); // the total already reports this
            continue;
        }
        VEC_PUSH(causes, describe_focus(&search, p[pick->id]));
        VEC_LAST(causes).observations =
            verdict_keep_observations(verdict, pick->observations, counts->sample_weight);
        take_focus(&search, (uint32_t)causes->len - 1);
    }
    VEC_FREE(&search.candidates);
}
