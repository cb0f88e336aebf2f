#include "compare/locate.h"

#include "base/memory.h"
#include "compare/attribution.h"
#include "compare/blame.h"
#include "compare/features.h"
#include "compare/refactoring.h"
#include "stats/distribution.h"
#include "stats/numbers.h"
#include "stats/permutation.h"

// If the sides' log speeds differ by more than this, about 10%, the gap may be the change itself,
// and is not divided out. It was tuned on subtrees that were scaled by 0.3 to 5 (see compare.h).
static const double LARGEST_SPEED_GAP = 0.1;

// A subtree with this share of the total holds enough functions to sway the speeds. This is a rule
// of thumb.
static const double SWAYING_SHARE = 0.1;

// In all runs of a side. Six samples fall on one given side by chance once in 64 times.
static const double MIN_MOVED_SAMPLES = 6;

enum { MAX_ROUNDS = 4, MAX_UNTESTED = 10 };

// The difference between the sides' log speeds, or 0 if that is within chance.
static double speed_gap(struct design design, const double *speeds, double alpha)
{
    AUTO_FREE double *logs = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++)
        logs[run] = log(speeds[run]);
    bool is_clear = student_tails(observations_t(design, logs, 1e-12), design_df(design)) <= alpha;
    return is_clear ? observations_delta(design, logs) : 0;
}

static bool any_at_most(const double *numbers, size_t count, double limit)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] <= limit)
            return true;
    return false;
}

// `is_steady` says which slots to go by; NULL for all.
static bool estimate_speeds(const struct counts *counts, const struct features *features,
                            const bool *is_steady, bool shares, double *speeds)
{
    if (!is_steady)
        return run_speeds_estimate(features, features->observations, shares, speeds);
    AUTO_FREE double *observations = NEW(double, features->list.len * counts->design.runs);
    features_sum(features, counts, is_steady, observations);
    return run_speeds_estimate(features, observations, shares, speeds);
}

// Tests the features with each run's speed divided out, and leaves it so in them and in `counts`.
// Returns false, having changed neither, if that can't be done or would hide the change.
static bool test_at_even_speed(struct counts *counts, struct features *features,
                               const bool *is_steady, struct verdict *verdict, double *p)
{
    struct design design = counts->design;
    // A slow machine allocates no more than a fast one.
    if (run_set_heap_metric(counts->set) != HEAP_METRIC_COUNT && !verdict->is_normalized)
        return false;
    AUTO_FREE double *speeds = NEW(double, design.runs);
    if (!estimate_speeds(counts, features, is_steady, verdict->is_normalized, speeds))
        return false;
    size_t size = features->tested * design.runs;
    AUTO_FREE double *corrected = NEW(double, size);
    for (size_t i = 0; i < size; i++)
        corrected[i] = features->observations[i] / speeds[i % design.runs];
    adjusted_p_values(design, verdict->alpha, corrected, features->tested, p);

    // When shares are compared, a rise in one does lower all the others, so the gap is always
    // divided out.
    double gap = verdict->is_normalized ? 0 : speed_gap(design, speeds, verdict->alpha);
    if (fabs(gap) > LARGEST_SPEED_GAP && any_at_most(p, features->tested, verdict->alpha / 2))
        return false;
    // If part of a real change was taken for speed, untouched code seems to have gone the other
    // way.
    for (size_t i = 0; i < features->tested; i++)
        if (gap * observations_delta(design, corrected + i * design.runs) < 0 &&
            fabs(observations_count_t(design, features_observations(features, i))) < CLEAR_T)
            p[i] = 1;
    memcpy(features->observations, corrected, size * sizeof *corrected);
    counts_set_speeds(counts, speeds);
    verdict->speed_ratio = observations_side_mean(design, speeds, SIDE_NEW) /
                           observations_side_mean(design, speeds, SIDE_BASE);
    return true;
}

// Fills `p` as causes_find wants it.
static void test_features(struct counts *counts, struct features *features, const bool *is_steady,
                          struct verdict *verdict, double *p)
{
    struct design design = counts->design;
    AUTO_FREE double *raw_deltas = NEW(double, features->tested);
    for (size_t i = 0; i < features->tested; i++)
        raw_deltas[i] = observations_delta(design, features_observations(features, i));
    verdict->speed_ratio = 0;
    if (!test_at_even_speed(counts, features, is_steady, verdict, p))
        adjusted_p_values(design, verdict->alpha, features->observations, features->tested, p);

    for (size_t i = 0; i < features->tested; i++) {
        double delta = observations_delta(design, features_observations(features, i));
        if (p[i] > verdict->alpha / 2 || delta * raw_deltas[i] <= 0 ||
            fmin(fabs(delta), fabs(raw_deltas[i])) < counts->min_change)
            p[i] = NAN;
    }
}

static void measure_min_detectable_effect(const struct counts *counts,
                                          const struct features *features, struct verdict *verdict)
{
    AUTO_FREE double *sizes = NEW(double, features->tested);
    double errors = detectable_errors(counts->design, verdict->alpha, MAX(features->tested, 1));
    size_t count = 0;
    for (size_t i = 0; i < features->tested; i++)
        if (features->list.items[i].kind == FEATURE_SELF)
            sizes[count++] =
                errors * observations_standard_error(counts->design, verdict->alpha,
                                                     features_observations(features, i));
    numbers_sort(sizes, count);
    double least = counts->min_change, weight = counts->sample_weight;
    verdict->typical_min_detectable_effect = weight * fmax(count ? sizes[count / 2] : 0, least);
    verdict->worst_min_detectable_effect = weight * fmax(count ? sizes[count - 1] : 0, least);
}

static void find_causes(struct counts *counts, const bool *is_steady, struct verdict *verdict,
                        id_list *cause_of_slot)
{
    counts_set_speeds(counts, NULL);
    CLEANUP(features_deinit) struct features features = {0};
    features_init(&features, counts);
    AUTO_FREE double *p = NEW(double, features.tested);
    test_features(counts, &features, is_steady, verdict, p);
    verdict->features_tested = features.tested;
    measure_min_detectable_effect(counts, &features, verdict);

    verdict->changes.len = verdict->moves.len = 0;
    VEC_RESIZE(cause_of_slot, counts->slots.len, 0xff);
    causes_find(counts, &features, p, verdict, cause_of_slot->items);
}

// The place of the largest cause, if it swayed the speeds that were divided out. Else NO_ID.
static uint32_t swaying_cause(const struct counts *counts, const struct verdict *verdict)
{
    const struct change *largest = NULL;
    VEC_EACH (cause, &verdict->changes)
        if (!largest || fabs(cause->estimate.delta) > fabs(largest->estimate.delta))
            largest = cause;
    if (!largest || verdict->speed_ratio == 0 || largest->kind != FEATURE_INCLUSIVE ||
        largest->estimate.before <
            SWAYING_SHARE * observations_mean(counts->design, counts->totals))
        return NO_ID;
    return (uint32_t)(largest - verdict->changes.items);
}

// Part of a large subtree's change passes for the runs' speed. That understates the change, and
// makes the other code seem to have gone the opposite way, so take the speeds from that code alone.
static void correct_swayed_speeds(struct counts *counts, struct verdict *verdict,
                                  id_list *cause_of_slot)
{
    uint32_t cause = swaying_cause(counts, verdict);
    if (cause == NO_ID)
        return;
    AUTO_FREE bool *is_steady = NEW(bool, counts->slots.len);
    for (size_t slot = 0; slot < cause_of_slot->len; slot++) // any added since are empty
        is_steady[slot] = cause_of_slot->items[slot] != cause;
    find_causes(counts, is_steady, verdict, cause_of_slot);
    if (!verdict->changes.len) // too little was left to tell the speeds by
        find_causes(counts, NULL, verdict, cause_of_slot);
}

// Shares can't tell a part that got faster from all the rest getting slower. The speeds side with
// the majority of functions, so try siding with the causes too, and keep the simpler account.
static void prefer_fewer_causes(struct counts *counts, struct verdict *verdict,
                                id_list *cause_of_slot)
{
    AUTO_FREE bool *is_steady = NEW(bool, counts->slots.len);
    for (size_t slot = 0; slot < cause_of_slot->len; slot++)
        is_steady[slot] = cause_of_slot->items[slot] != NO_ID;
    find_causes(counts, is_steady, verdict, cause_of_slot);
    if (verdict->changes.len == 1)
        return;
    find_causes(counts, NULL, verdict, cause_of_slot);
    correct_swayed_speeds(counts, verdict, cause_of_slot);
}

// A slot's stack was edited, and may be one that neither side has. Returns the recorded stack in
// that slot that changed most, from the new side if possible.
static uint32_t recorded_stack(const struct counts *counts, uint32_t stack, double sign)
{
    const struct run_set *set = counts->set;
    double base_runs = (double)design_side_runs(set->design, SIDE_BASE);
    double new_runs = (double)design_side_runs(set->design, SIDE_NEW), largest = -INFINITY;
    bool is_best_new = false;
    uint32_t best = stack;
    for (size_t i = 0; i < set->columns.len; i++) {
        const struct compared_stack *column = &set->columns.items[i];
        uint32_t slot = counts->slot_of_column.items[i];
        if (slot == NO_ID || counts->slots.items[slot].stack != stack)
            continue;
        bool is_new = column->sums[SIDE_NEW] > 0;
        double change = sign * (double)(column->sums[SIDE_NEW] / new_runs -
                                        column->sums[SIDE_BASE] / base_runs);
        if (is_new == is_best_new ? change > largest : is_new) {
            best = column->stack;
            largest = change;
            is_best_new = is_new;
        }
    }
    return best;
}

static void set_aside_unplaced(struct counts *counts, struct verdict *verdict)
{
    AUTO_FREE double *unplaced = NEW(double, counts->design.runs);
    blame_prepare(counts, unplaced);
    double mean = observations_mean(counts->design, unplaced);
    struct estimate estimate = observations_estimate(counts->design, unplaced, fmax(mean, 1));
    estimate.is_significant =
        estimate.p <= verdict->alpha && fabs(estimate.delta) >= counts->min_change;
    estimate_scale(&estimate, counts->sample_weight);
    verdict->unplaced = estimate;
}

// Among shares, the speeds stand for how much work each run got done, which may differ widely
// between the sides. The amounts are then for the base side's work, and not for the mean.
static void convert_counts(const struct counts *counts, struct verdict *verdict)
{
    double work = verdict->is_normalized
                      ? observations_side_mean(counts->design, counts->speeds, SIDE_BASE)
                      : 1;
    VEC_EACH (change, &verdict->changes) {
        change->via = recorded_stack(counts, change->via, change->estimate.delta);
        estimate_scale(&change->estimate, work * counts->sample_weight);
        for (size_t run = 0; run < counts->design.runs; run++)
            change->observations[run] *= work;
    }
    // Dividing out the speeds could make a move of everything seem larger than the program.
    double most = fmin(verdict->total.before, verdict->total.after);
    VEC_EACH (move, &verdict->moves)
        move->amount = fmin(move->amount * work * counts->sample_weight, most);
}

void locate_changes(struct counts *counts, struct verdict *verdict)
{
    verdict->is_approximate = !design_can_permute(counts->design, verdict->alpha);
    CLEANUP(id_list_deinit) id_list cause_of_slot = {0};
    set_aside_unplaced(counts, verdict);
    find_causes(counts, NULL, verdict, &cause_of_slot);
    move_list undone = {0};
    for (int round = 0; round < MAX_ROUNDS && (verdict->changes.len || verdict->moves.len) &&
                        refactorings_undo(counts, &undone);
         round++)
        find_causes(counts, NULL, verdict, &cause_of_slot);
    if (verdict->is_normalized && verdict->changes.len > 1)
        prefer_fewer_causes(counts, verdict, &cause_of_slot);
    else
        correct_swayed_speeds(counts, verdict, &cause_of_slot);
    VEC_EACH (move, &undone)
        VEC_PUSH(&verdict->moves, *move);
    VEC_FREE(&undone);

    // Tiny moves are dropped: a function that is hardly ever sampled is one-sided by chance.
    double fewest_runs =
        (double)MIN(counts->design.base_runs, design_side_runs(counts->design, SIDE_NEW));
    moves_rank(&verdict->moves,
               fmax(fmin(1, counts->min_change / 4), MIN_MOVED_SAMPLES / fewest_runs));
    convert_counts(counts, verdict);
    for (size_t column = 0; column < counts->slot_of_column.len; column++) {
        uint32_t slot = counts->slot_of_column.items[column];
        if (slot != NO_ID)
            verdict->change_of_column.items[column] = cause_of_slot.items[slot];
    }
}

static double *keep_self_observations(const struct counts *counts, uint32_t function,
                                      struct verdict *verdict)
{
    const struct stack_dict *dict = &counts->set->dict;
    AUTO_FREE bool *is_own = NEW(bool, counts->slots.len);
    for (size_t slot = 0; slot < counts->slots.len; slot++)
        is_own[slot] =
            stack_leaf_function(dict, stack_blamed_part(dict, counts->slots.items[slot].stack)) ==
            function;
    AUTO_FREE double *observations = NEW(double, counts->design.runs);
    counts_sum(counts, is_own, observations);
    return verdict_keep_observations(verdict, observations, counts->sample_weight);
}

void locate_differences(struct counts *counts, struct verdict *verdict)
{
    set_aside_unplaced(counts, verdict);
    const struct stack_dict *dict = &counts->set->dict;
    struct own_value {
        struct slot sum;
        const struct slot *most_risen, *most_fallen;
    };
    AUTO_FREE struct own_value *values = NEW(struct own_value, stack_dict_name_count(dict));
    VEC_EACH (slot, &counts->slots) {
        uint32_t function = stack_leaf_function(dict, stack_blamed_part(dict, slot->stack));
        struct own_value *value = &values[function];
        value->sum.means[SIDE_BASE] += slot->means[SIDE_BASE];
        value->sum.means[SIDE_NEW] += slot->means[SIDE_NEW];
        if (!value->most_risen || slot_delta(slot) > slot_delta(value->most_risen))
            value->most_risen = slot;
        if (!value->most_fallen || slot_delta(slot) < slot_delta(value->most_fallen))
            value->most_fallen = slot;
    }
    for (uint32_t name = 0; name < stack_dict_name_count(dict); name++) {
        const struct own_value *value = &values[name];
        const double *means = value->sum.means;
        struct estimate estimate = estimate_untested(means[SIDE_BASE], means[SIDE_NEW]);
        if (!value->most_risen || fabs(estimate.delta) <= 1e-9 * estimate.before)
            continue;
        estimate_scale(&estimate, counts->sample_weight);
        const struct slot *via = estimate.delta > 0 ? value->most_risen : value->most_fallen;
        VEC_PUSH(&verdict->untested, {FEATURE_SELF, name, via->stack, .estimate = estimate});
    }
    changes_rank(&verdict->untested, NULL);
    verdict->untested.len = MIN(verdict->untested.len, MAX_UNTESTED);
    VEC_EACH (change, &verdict->untested) {
        change->observations = keep_self_observations(counts, change->function, verdict);
        change->via = recorded_stack(counts, change->via, change->estimate.delta);
    }
}

void locate_likeliest(struct counts *counts, struct verdict *verdict)
{
    struct estimate unplaced = verdict->unplaced;
    locate_differences(counts, verdict);
    verdict->unplaced = unplaced;
    if (!verdict->untested.len)
        return;
    const struct change *largest = verdict->untested.items;
    const struct estimate *total = &verdict->total, *own = &largest->estimate;
    // If everything grew alike, the heaviest function has the largest difference and is no cause.
    double expected = total->before > 0 ? own->before / total->before * total->delta : 0;
    AUTO_FREE double *samples = NEW(double, counts->design.runs);
    for (size_t run = 0; run < counts->design.runs; run++)
        samples[run] = largest->observations[run] / counts->sample_weight;
    bool is_likely = (own->delta - expected) / total->delta > 0.5 &&
                     fabs(observations_count_t(counts->design, samples)) >= CLEAR_T;
    verdict->untested.len = is_likely ? 1 : 0;
}

// Whether the cause is under the renamed function, and itself took other functions' place. Then the
// rename is only the top of code that was exchanged.
static bool is_exchanged_under(const struct verdict *verdict, const struct change *change,
                               const struct move *rename)
{
    const struct stack_dict *dict = &verdict->set->dict;
    uint32_t at = change->via;
    while (at && stack_leaf_function(dict, at) != rename->to)
        at = dict->stacks.nodes.items[at].parent;
    if (!at || rename->kind != MOVE_RENAMED)
        return false;
    VEC_EACH (move, &verdict->moves)
        if (move->to == change->function)
            return change->estimate.delta > change->estimate.before;
    return false;
}

static bool is_part_of_cause(const struct verdict *verdict, const struct move *move)
{
    static const double SLIGHT_SHARE = 0.1; // of the cause's rise; a rule of thumb
    VEC_EACH (change, &verdict->changes)
        if (change->function == move->to
                ? move->kind == MOVE_RENAMED || move->amount < SLIGHT_SHARE * change->estimate.delta
                : is_exchanged_under(verdict, change, move))
            return true;
    return false;
}

static bool is_on_side(const struct run_set *set, uint32_t function, enum side side)
{
    const struct stack_node *nodes = set->dict.stacks.nodes.items;
    VEC_EACH (column, &set->columns)
        for (uint32_t at = column->stack; at && column->sums[side] > 0; at = nodes[at].parent)
            if (stack_leaf_function(&set->dict, at) == function)
                return true;
    return false;
}

// Whether a cause is a new function, and got most of its former amount from one that is gone.
static bool is_replacement(const struct verdict *verdict, const struct move *move)
{
    static const double MOSTLY = 0.75; // a rule of thumb
    VEC_EACH (change, &verdict->changes)
        if (change->function == move->to && change->estimate.before > 0 &&
            move->amount >= MOSTLY * change->estimate.before)
            return !is_on_side(verdict->set, move->to, SIDE_BASE) &&
                   !is_on_side(verdict->set, move->from, SIDE_NEW);
    return false;
}

void locate_set_moves_apart(struct verdict *verdict)
{
    VEC_EACH (move, &verdict->moves)
        if (move->kind != MOVE_RENAMED && is_replacement(verdict, move))
            move->kind = MOVE_RENAMED;
    move_list ordered = {0};
    for (int is_last = 0; is_last <= 1; is_last++)
        VEC_EACH (move, &verdict->moves)
            if (is_part_of_cause(verdict, move) == is_last)
                VEC_PUSH(&ordered, *move);
    VEC_FREE(&verdict->moves);
    verdict->moves = ordered;
}

size_t count_mere_moves(const struct verdict *verdict)
{
    size_t count = verdict->moves.len;
    while (count && is_part_of_cause(verdict, &verdict->moves.items[count - 1]))
        count--;
    return count;
}
