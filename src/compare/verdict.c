#include "compare/verdict.h"

#include "base/memory.h"
#include "compare/unseen.h"

const char *const side_words[] = {"base", "new", NULL};
const char *const resource_keys[] = {"wall", "cpu", "peak_memory", NULL};
const char *const method_words[] = {"auto", "hotelling", NULL};
const char *const outcome_words[] = {"unchanged", "slower",       "faster",
                                     "mixed",     "inconclusive", NULL};

void verdict_deinit(struct verdict *verdict)
{
    VEC_FREE(&verdict->changes);
    VEC_FREE(&verdict->untested);
    VEC_FREE(&verdict->moves);
    VEC_FREE(&verdict->measures);
    VEC_FREE(&verdict->unmatched_measures);
    VEC_FREE(&verdict->change_of_column);
    arena_deinit(&verdict->arena);
}

double *verdict_keep_observations(struct verdict *verdict, const double *observations,
                                  double factor)
{
    size_t runs = verdict->set->design.runs;
    double *kept = ARENA_NEW(&verdict->arena, double, runs);
    for (size_t run = 0; run < runs; run++)
        kept[run] = observations[run] * factor;
    return kept;
}

// Marks the frames of a stack that show a change: from its function's up, or else the leaf.
static void mark_frames(const struct stack_dict *dict, uint32_t stack, const struct change *change,
                        uint32_t mark, uint32_t *marks)
{
    const struct stack_node *nodes = dict->stacks.nodes.items;
    uint32_t outermost = stack;
    for (uint32_t at = stack; change->kind == FEATURE_INCLUSIVE && at; at = nodes[at].parent)
        if (stack_leaf_function(dict, at) == change->function)
            outermost = at;
    marks[stack] = mark;
    for (uint32_t at = stack; at != outermost;) {
        at = nodes[at].parent;
        marks[at] = marks[at] ? marks[at] : mark;
    }
}

uint32_t *verdict_mark_stacks(const struct verdict *verdict)
{
    const struct run_set *set = verdict->set;
    uint32_t *marks = NEW(uint32_t, set->dict.stacks.nodes.len);
    for (size_t column = 0; column < set->columns.len; column++) {
        uint32_t place = verdict->change_of_column.items[column];
        if (place != NO_ID)
            mark_frames(&set->dict, set->columns.items[column].stack,
                        &verdict->changes.items[place], place + 1, marks);
    }
    return marks;
}

bool verdict_counts(const struct verdict *verdict, const struct estimate *estimate)
{
    return estimate->is_significant && (verdict->is_interleaved || estimate->is_beyond_drift);
}

const struct estimate *verdict_wall(const struct verdict *verdict)
{
    static const struct estimate untested = {.low = NAN, .high = NAN, .p = NAN};
    bool tells = verdict->has_resource[RESOURCE_WALL] && !verdict->is_normalized &&
                 verdict->length != LENGTH_FIXED;
    return tells ? &verdict->resources[RESOURCE_WALL] : &untested;
}

static enum outcome outcome_with(enum outcome so_far, const struct verdict *verdict,
                                 const struct estimate *estimate)
{
    if (!verdict_counts(verdict, estimate))
        return so_far;
    enum outcome own = estimate->delta > 0 ? OUTCOME_SLOWER : OUTCOME_FASTER;
    return so_far == OUTCOME_UNCHANGED || so_far == own ? own : OUTCOME_MIXED;
}

// Whether the total rules out even half of the causes' sum, so the rest must have gone the other
// way.
static bool are_causes_offset(const struct verdict *verdict)
{
    double half = verdict->sum_of_changes.delta / 2;
    return half > 0 ? verdict->total.high < half : verdict->total.low > half;
}

static enum outcome outcome_of_causes(const struct verdict *verdict)
{
    enum outcome outcome = OUTCOME_UNCHANGED;
    VEC_EACH (change, &verdict->changes)
        outcome = outcome_with(outcome, verdict, &change->estimate);
    if (outcome != OUTCOME_UNCHANGED && are_causes_offset(verdict))
        return OUTCOME_MIXED;
    // In a set time, a function also gets less when another one slows down.
    return outcome == OUTCOME_FASTER && verdict_may_be_blind(verdict) ? OUTCOME_UNCHANGED : outcome;
}

struct estimate measure_cost(const struct tested_measure *measure)
{
    struct estimate cost = measure->estimate;
    if (measure->kind.is_higher_better) {
        cost.delta = -cost.delta;
        cost.low = -measure->estimate.high;
        cost.high = -measure->estimate.low;
    }
    cost.before = fabs(cost.before);
    cost.after = cost.before + cost.delta;
    return cost;
}

static enum outcome outcome_of_time(const struct verdict *verdict)
{
    const struct estimate *wall = verdict_wall(verdict);
    enum outcome outcome = outcome_with(OUTCOME_UNCHANGED, verdict, &verdict->total);
    outcome = outcome_with(outcome, verdict, wall);
    if (outcome == OUTCOME_UNCHANGED)
        outcome = outcome_of_causes(verdict);

    bool has_findings = verdict->total.is_significant || wall->is_significant ||
                        verdict->changes.len ||
                        (verdict->hotelling.stacks && verdict->hotelling.p <= verdict->alpha);
    if (outcome == OUTCOME_UNCHANGED && (has_findings || verdict->has_too_few_runs))
        outcome = OUTCOME_INCONCLUSIVE;
    return outcome;
}

void verdict_decide(struct verdict *verdict)
{
    enum outcome outcome =
        verdict_rests_on_measures(verdict) ? OUTCOME_UNCHANGED : outcome_of_time(verdict);
    enum side blind = find_blind_side(verdict->set);
    // A program that isn't seen into is also spared the time that looking takes.
    if (blind == SIDE_NEW && outcome == OUTCOME_FASTER)
        outcome = OUTCOME_INCONCLUSIVE;
    bool is_open = outcome == OUTCOME_INCONCLUSIVE || verdict->has_too_few_runs ||
                   verdict_may_be_blind(verdict) || blind != SIDE_COUNT;
    outcome = outcome == OUTCOME_INCONCLUSIVE ? OUTCOME_UNCHANGED : outcome;
    VEC_EACH (measure, &verdict->measures) {
        struct estimate cost = measure_cost(measure);
        outcome = outcome_with(outcome, verdict, &cost);
        is_open |= cost.is_significant;
    }
    verdict->outcome = outcome == OUTCOME_UNCHANGED && is_open ? OUTCOME_INCONCLUSIVE : outcome;
}

struct placed_change {
    struct change change;
    uint32_t place;
};

static int by_falling_size(const void *a, const void *b)
{
    const struct placed_change *first = a, *second = b;
    int order = COMPARE(fabs(second->change.estimate.delta), fabs(first->change.estimate.delta));
    return order ? order : COMPARE(first->place, second->place);
}

void changes_rank(change_list *changes, uint32_t *places)
{
    AUTO_FREE struct placed_change *ranking = NEW(struct placed_change, changes->len);
    for (uint32_t i = 0; i < changes->len; i++)
        ranking[i] = (struct placed_change){changes->items[i], i};
    qsort(ranking, changes->len, sizeof *ranking, by_falling_size);
    for (uint32_t i = 0; i < changes->len; i++) {
        changes->items[i] = ranking[i].change;
        if (places)
            places[ranking[i].place] = i;
    }
}

// `places` gives each change's new place, by its former one.
static void follow_places(struct verdict *verdict, const uint32_t *places)
{
    VEC_EACH (change, &verdict->change_of_column)
        if (*change != NO_ID)
            *change = places[*change];
}

void verdict_rank_changes(struct verdict *verdict)
{
    AUTO_FREE uint32_t *places = NEW(uint32_t, verdict->changes.len);
    changes_rank(&verdict->changes, places);
    follow_places(verdict, places);
}

void verdict_keep_changes(struct verdict *verdict, const bool *is_kept)
{
    AUTO_FREE uint32_t *places = NEW(uint32_t, verdict->changes.len);
    uint32_t kept = 0;
    for (size_t i = 0; i < verdict->changes.len; i++) {
        places[i] = is_kept[i] ? kept++ : NO_ID;
        if (is_kept[i])
            verdict->changes.items[places[i]] = verdict->changes.items[i];
    }
    verdict->changes.len = kept;
    follow_places(verdict, places);
}
