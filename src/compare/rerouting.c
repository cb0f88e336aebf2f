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
// among just the stacks that plainly changed. And where many paths changed, even those are too
// noisy, so for a one-sided feature it is enough that some plainly went the other way.
enum sighting { ALL_STACKS, PLAIN_STACKS, OPPOSITE_STACKS, SIGHTINGS };

// Some of the stacks of one function's own time.
struct part {
    struct shift all;
    struct shift plain[SIDE_COUNT]; // the stacks that clearly fell, and those that clearly rose
};

struct tally {
    struct part part;                // of the present function
    struct shift offsets[SIGHTINGS]; // summed over the functions so far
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

static void part_add(struct part *part, struct shift shift, bool is_plain)
{
    struct shift *plain = &part->plain[shift.delta > 0 ? SIDE_NEW : SIDE_BASE];
    part->all = shift_plus(part->all, shift);
    if (is_plain)
        *plain = shift_plus(*plain, shift);
}

// No more can have moved than changed inside the feature, which bounds the variance too.
static void add_offset(struct shift *sum, struct shift offset, double most)
{
    sum->delta += fmax(-most, fmin(most, offset.delta));
    sum->variance += fmin(most * most, offset.variance);
}

static struct shift plain_net(const struct part *part)
{
    return shift_plus(part->plain[SIDE_BASE], part->plain[SIDE_NEW]);
}

// What plainly went the other way outside the part. If the function clearly changed as a whole,
// then that much of the part's change is real, whatever else moved.
static struct shift opposite_offset(const struct part *part, const struct part *whole)
{
    double sign = part->all.delta > 0 ? 1 : -1;
    enum side opposite = sign > 0 ? SIDE_BASE : SIDE_NEW;
    struct shift outside = shift_minus(whole->plain[opposite], part->plain[opposite]);
    struct shift net = plain_net(whole);
    double real = shift_exceeds(net, CLEAR_T) && shift_exceeds(whole->all, OFFSET_T)
                      ? fmax(0, fmin(sign * net.delta, sign * whole->all.delta))
                      : 0;
    double size = fmax(0, fmin(fabs(outside.delta), fabs(part->all.delta) - real));
    return (struct shift){-sign * size, real > 0 && size > 0 ? outside.variance : 0};
}

// Takes the slots of one function's own time.
static void tally_function(const struct counts *counts, const struct features *features,
                           const struct leaf_slot *first, const struct leaf_slot *end, double noise,
                           struct tally *tallies)
{
    double sampling = design_variance_factor(counts->design);
    struct part whole = {0};
    CLEANUP(id_list_deinit) id_list touched = {0};
    for (const struct leaf_slot *at = first; at < end; at++) {
        const double *means = counts->slots.items[at->slot].means;
        struct shift shift = shift_of(means, means_are_one_sided(means) ? sampling : noise);
        bool is_plain = shift_exceeds(shift, CLEAR_T);
        part_add(&whole, shift, is_plain);
        for (size_t i = features->starts[at->slot]; i < features->starts[at->slot + 1]; i++) {
            struct tally *tally = &tallies[features->members.items[i]];
            if (!tally->is_touched)
                VEC_PUSH(&touched, features->members.items[i]);
            tally->is_touched = true;
            part_add(&tally->part, shift, is_plain);
            means_add(tally->means, means);
        }
    }
    VEC_EACH (feature, &touched) {
        struct tally *tally = &tallies[*feature];
        double most = fabs(tally->part.all.delta);
        add_offset(&tally->offsets[ALL_STACKS], shift_minus(whole.all, tally->part.all), most);
        add_offset(&tally->offsets[PLAIN_STACKS],
                   shift_minus(plain_net(&whole), plain_net(&tally->part)), most);
        add_offset(&tally->offsets[OPPOSITE_STACKS], opposite_offset(&tally->part, &whole), most);
        tally->part = (struct part){0};
        tally->is_touched = false;
    }
}

static double made_up_for(const struct tally *tally)
{
    double delta = means_delta(tally->means);
    bool is_one_sided = means_are_one_sided(tally->means);
    double enough = is_one_sided ? ONE_SIDED_SHARE : REROUTED_SHARE;
    const struct shift *end = tally->offsets + (is_one_sided ? SIGHTINGS : OPPOSITE_STACKS);
    for (const struct shift *offset = tally->offsets; offset < end; offset++)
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
    AUTO_FREE struct tally *tallies = NEW(struct tally, features->list.len);
    for (size_t first = 0, end = 0; first < order.len; first = end) {
        while (end < order.len && order.items[end].key == order.items[first].key)
            end++;
        tally_function(counts, features, order.items + first, order.items + end,
                       noise[order.items[first].key], tallies);
    }
    for (size_t feature = 0; feature < features->list.len; feature++)
        rerouted[feature] = made_up_for(&tallies[feature]);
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
