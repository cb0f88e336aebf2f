#include "compare/rerouting.h"

#include "base/memory.h"
#include "compare/attribution.h"
#include "compare/blame.h"
#include "compare/overlay.h"

// The share of a feature's change that must be made up for. It is lower for a one-sided function,
// which would be blamed for all that it calls. Both are rules of thumb (see compare.h).
static const double REROUTED_SHARE = 0.25, ONE_SIDED_SHARE = 0.05;

// There are three ways to see an offset. The net change of all stacks outside the feature shows one
// that is spread thinly. A small move out of a heavy function is lost in the noise of that, but not
// among just the stacks that clearly changed. And where many paths changed, even those are too
// noisy, so for a one-sided feature it is enough that some clearly went the other way.
enum offset_kind { ALL_STACKS, CLEAR_STACKS, OPPOSITE_STACKS, OFFSET_KINDS };

// Some of the stacks of one function's own time.
struct part {
    struct shift all;
    struct shift clear[SIDE_COUNT]; // the stacks that clearly fell, and those that clearly rose
};

// A feature's amounts and offsets, which are added up one leaf function at a time.
struct feature_sum {
    struct part part;                   // of the present function
    struct shift offsets[OFFSET_KINDS]; // summed over the functions so far
    double means[SIDE_COUNT];
    bool is_touched; // by the present function
};

struct leaf_slot {
    uint64_t key; // the function
    uint32_t slot;
};

static uint32_t leaf_of(const struct counts *counts, const struct slot *slot)
{
    const struct stack_dict *dict = &counts->set->dict;
    return stack_leaf_function(dict, stack_blamed_part(dict, slot->stack));
}

static void part_add(struct part *part, struct shift shift, bool is_clear)
{
    struct shift *clear = &part->clear[shift.delta > 0 ? SIDE_NEW : SIDE_BASE];
    part->all = shift_plus(part->all, shift);
    if (is_clear)
        *clear = shift_plus(*clear, shift);
}

// No more can have moved than changed inside the feature, which bounds the variance too.
static void add_offset(struct shift *sum, struct shift offset, double most)
{
    sum->delta += fmax(-most, fmin(most, offset.delta));
    sum->variance += fmin(most * most, offset.variance);
}

static struct shift clear_net(const struct part *part)
{
    return shift_plus(part->clear[SIDE_BASE], part->clear[SIDE_NEW]);
}

// What clearly went the other way outside the part. If the function clearly changed as a whole,
// then that much of the part's change is real, whatever else moved.
static struct shift opposite_offset(const struct part *part, const struct part *whole)
{
    double sign = part->all.delta > 0 ? 1 : -1;
    enum side opposite = sign > 0 ? SIDE_BASE : SIDE_NEW;
    struct shift outside = shift_minus(whole->clear[opposite], part->clear[opposite]);
    struct shift net = clear_net(whole);
    double real = shift_exceeds(net, CLEAR_T) && shift_exceeds(whole->all, OFFSET_T)
                      ? fmax(0, fmin(sign * net.delta, sign * whole->all.delta))
                      : 0;
    double size = fmax(0, fmin(fabs(outside.delta), fabs(part->all.delta) - real));
    return (struct shift){-sign * size, real > 0 && size > 0 ? outside.variance : 0};
}

// Takes the slots of one function's own time.
static void sum_function(const struct counts *counts, const struct features *features,
                         const struct leaf_slot *first, const struct leaf_slot *end, double noise,
                         struct feature_sum *sums)
{
    double sampling = design_variance_factor(counts->design);
    struct part whole = {0};
    CLEANUP(id_list_deinit) id_list touched = {0};
    for (const struct leaf_slot *at = first; at < end; at++) {
        const double *means = counts->slots.items[at->slot].means;
        struct shift shift = shift_of(means, means_are_one_sided(means) ? sampling : noise);
        bool is_clear = shift_exceeds(shift, CLEAR_T);
        part_add(&whole, shift, is_clear);
        for (size_t i = features->starts[at->slot]; i < features->starts[at->slot + 1]; i++) {
            struct feature_sum *sum = &sums[features->members.items[i]];
            if (!sum->is_touched)
                VEC_PUSH(&touched, features->members.items[i]);
            sum->is_touched = true;
            part_add(&sum->part, shift, is_clear);
            means_add(sum->means, means);
        }
    }
    VEC_EACH (feature, &touched) {
        struct feature_sum *sum = &sums[*feature];
        double most = fabs(sum->part.all.delta);
        add_offset(&sum->offsets[ALL_STACKS], shift_minus(whole.all, sum->part.all), most);
        add_offset(&sum->offsets[CLEAR_STACKS],
                   shift_minus(clear_net(&whole), clear_net(&sum->part)), most);
        add_offset(&sum->offsets[OPPOSITE_STACKS], opposite_offset(&sum->part, &whole), most);
        sum->part = (struct part){0};
        sum->is_touched = false;
    }
}

static double made_up_for(const struct feature_sum *sum)
{
    double delta = means_delta(sum->means);
    bool is_one_sided = means_are_one_sided(sum->means);
    double enough = is_one_sided ? ONE_SIDED_SHARE : REROUTED_SHARE;
    const struct shift *end = sum->offsets + (is_one_sided ? OFFSET_KINDS : OPPOSITE_STACKS);
    for (const struct shift *offset = sum->offsets; offset < end; offset++)
        if (delta != 0 && -offset->delta / delta >= enough && shift_exceeds(*offset, CLEAR_T))
            return fmin(fabs(offset->delta), fabs(delta));
    return 0;
}

void rerouting_find(const struct counts *counts, const struct features *features,
                    const bool *is_taken, double *rerouted)
{
    VEC(struct leaf_slot) order = {0};
    for (uint32_t slot = 0; slot < counts->slots.len; slot++)
        if (!is_taken[slot] && slot_is_used(&counts->slots.items[slot]))
            VEC_PUSH(&order, {leaf_of(counts, &counts->slots.items[slot]), slot});
    VEC_SORT_BY_KEY(&order);

    AUTO_FREE double *noise = features_noise(features, counts);
    AUTO_FREE struct feature_sum *sums = NEW(struct feature_sum, features->list.len);
    for (size_t first = 0, end = 0; first < order.len; first = end) {
        while (end < order.len && order.items[end].key == order.items[first].key)
            end++;
        sum_function(counts, features, order.items + first, order.items + end,
                     noise[order.items[first].key], sums);
    }
    for (size_t feature = 0; feature < features->list.len; feature++)
        rerouted[feature] = made_up_for(&sums[feature]);
    VEC_FREE(&order);
}

// The slot that changed most in the direction of `sign`, on one side of the feature's border. If
// `leaf` isn't NO_ID, it must end in that function.
static const struct slot *most_changed(const struct counts *counts, const struct features *features,
                                       uint32_t feature, bool is_inside, double sign, uint32_t leaf)
{
    const struct slot *best = NULL;
    VEC_EACH (slot, &counts->slots)
        if (sign * slot_delta(slot) > (best ? sign * slot_delta(best) : 0) &&
            (leaf == NO_ID || leaf_of(counts, slot) == leaf) &&
            features_hold(features, feature, (size_t)(slot - counts->slots.items)) == is_inside)
            best = slot;
    return best;
}

void rerouting_describe(const struct counts *counts, const struct features *features,
                        uint32_t feature, double amount, move_list *moves)
{
    const struct stack_dict *dict = &counts->set->dict;
    uint32_t function = features->list.items[feature].subject;
    double delta = observations_delta(counts->design, features_observations(features, feature));
    const struct slot *inside = most_changed(counts, features, feature, true, delta, NO_ID);
    const struct slot *outside =
        inside ? most_changed(counts, features, feature, false, -delta, leaf_of(counts, inside))
               : NULL;
    if (!outside)
        return;
    // The callers are where the two stacks part, seen from the leaf.
    const struct stack_node *nodes = dict->stacks.nodes.items;
    uint32_t here = inside->stack, there = outside->stack;
    while (here && there && stack_leaf_function(dict, here) == stack_leaf_function(dict, there)) {
        here = nodes[here].parent;
        there = nodes[there].parent;
    }
    if (!here || !there || stack_leaf_function(dict, here) != function)
        return;
    uint32_t other = stack_leaf_function(dict, there);
    VEC_PUSH(moves,
             {MOVE_CALLS, delta > 0 ? other : function, delta > 0 ? function : other, amount});
}
