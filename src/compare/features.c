#include "compare/features.h"

#include "base/memory.h"
#include "compare/blame.h"
#include "stats/numbers.h"

// Both are shares of the mean total, and bound the number of features. The first is derived: a
// feature that goes from nothing to MIN_SHARE averages half of that over equal sides. The second
// only saves memory, as it allows 4,000 functions to gauge the speed by.
static const double TESTED_SHARE = MIN_SHARE / 2, STEADY_SHARE = TESTED_SHARE / 10;

struct function_sums {
    double means[FEATURE_STACK]; // by kind
    uint32_t ids[FEATURE_STACK]; // of its features, or NO_ID
    uint32_t depth;
    size_t last_visit; // so that recursion counts once
};

struct builder {
    const struct counts *counts;
    const struct stack_dict *dict;
    struct function_sums *by_name;
    id_list functions;
    size_t visit;
};

static double slot_mean(const struct counts *counts, const struct slot *slot)
{
    double base_share = (double)counts->design.base_runs / (double)counts->design.runs;
    return slot->means[SIDE_BASE] * base_share + slot->means[SIDE_NEW] * (1 - base_share);
}

static bool is_first_visit(const struct builder *builder, struct function_sums *sums)
{
    bool is_first = sums->last_visit != builder->visit;
    sums->last_visit = builder->visit;
    return is_first;
}

static void sum_slot(struct builder *builder, const struct slot *slot)
{
    double mean = slot_mean(builder->counts, slot);
    uint32_t stack = stack_blamed_part(builder->dict, slot->stack);
    stack_functions(builder->dict, stack, &builder->functions);
    builder->visit++;
    for (uint32_t depth = 0; depth < builder->functions.len; depth++) {
        struct function_sums *sums = &builder->by_name[builder->functions.items[depth]];
        sums->depth = sums->last_visit ? MIN(sums->depth, depth) : depth;
        if (is_first_visit(builder, sums))
            sums->means[FEATURE_INCLUSIVE] += mean;
    }
    builder->by_name[stack_leaf_function(builder->dict, stack)].means[FEATURE_SELF] += mean;
}

static void add_functions(struct features *features, const struct builder *builder,
                          enum feature_kind kind, double min_mean)
{
    for (uint32_t name = 0; name < stack_dict_name_count(builder->dict); name++) {
        struct function_sums *sums = &builder->by_name[name];
        if (sums->ids[kind] == NO_ID && sums->means[kind] >= min_mean) {
            sums->ids[kind] = (uint32_t)features->list.len;
            VEC_PUSH(&features->list, {kind, name, sums->depth});
        }
    }
}

static void add_memberships(struct features *features, struct builder *builder, uint32_t stack)
{
    stack_functions(builder->dict, stack, &builder->functions);
    builder->visit++;
    VEC_EACH (function, &builder->functions) {
        struct function_sums *sums = &builder->by_name[*function];
        if (is_first_visit(builder, sums) && sums->ids[FEATURE_INCLUSIVE] != NO_ID)
            VEC_PUSH(&features->members, sums->ids[FEATURE_INCLUSIVE]);
    }
    uint32_t self = builder->by_name[stack_leaf_function(builder->dict, stack)].ids[FEATURE_SELF];
    if (self != NO_ID)
        VEC_PUSH(&features->members, self);
}

void features_init(struct features *features, const struct counts *counts)
{
    const struct stack_dict *dict = &counts->set->dict;
    const struct slot *slots = counts->slots.items;
    AUTO_FREE struct function_sums *by_name =
        NEW(struct function_sums, stack_dict_name_count(dict));
    for (size_t name = 0; name < stack_dict_name_count(dict); name++)
        by_name[name].ids[FEATURE_SELF] = by_name[name].ids[FEATURE_INCLUSIVE] = NO_ID;
    struct builder builder = {counts, dict, by_name};
    VEC_EACH (slot, &counts->slots)
        if (slot_is_used(slot))
            sum_slot(&builder, slot);

    double total = observations_mean(counts->design, counts->totals), least = TESTED_SHARE * total;
    *features = (struct features){counts->design, .starts = NEW(size_t, counts->slots.len + 1)};
    add_functions(features, &builder, FEATURE_SELF, least);
    add_functions(features, &builder, FEATURE_INCLUSIVE, least);
    uint32_t next_stack_feature = (uint32_t)features->list.len;
    VEC_EACH (slot, &counts->slots)
        if (slot_mean(counts, slot) >= least)
            VEC_PUSH(&features->list, {FEATURE_STACK, slot->stack});
    features->tested = features->list.len;
    add_functions(features, &builder, FEATURE_SELF, fmax(STEADY_COUNT, STEADY_SHARE * total));

    for (size_t slot = 0; slot < counts->slots.len; slot++) {
        if (slot_is_used(&slots[slot]))
            add_memberships(features, &builder, stack_blamed_part(dict, slots[slot].stack));
        if (slot_mean(counts, &slots[slot]) >= least)
            VEC_PUSH(&features->members, next_stack_feature++);
        features->starts[slot + 1] = features->members.len;
    }
    VEC_FREE(&builder.functions);

    features->observations = NEW(double, features->list.len * counts->design.runs);
    features_sum(features, counts, NULL, features->observations);
}

void features_deinit(struct features *features)
{
    VEC_FREE(&features->list);
    VEC_FREE(&features->members);
    free(features->observations);
    free(features->starts);
}

void features_sum(const struct features *features, const struct counts *counts, const bool *chosen,
                  double *observations)
{
    size_t runs = counts->design.runs;
    memset(observations, 0, features->list.len * runs * sizeof *observations);
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < runs; run++) {
        counts_unpack(counts, run, &cells);
        VEC_EACH (cell, &cells) {
            if (chosen && !chosen[cell->column])
                continue;
            size_t end = features->starts[cell->column + 1];
            for (size_t i = features->starts[cell->column]; i < end; i++)
                observations[features->members.items[i] * runs + run] += cell->value;
        }
    }
}

bool features_hold(const struct features *features, uint32_t feature, size_t slot)
{
    for (size_t i = features->starts[slot]; i < features->starts[slot + 1]; i++)
        if (features->members.items[i] == feature)
            return true;
    return false;
}

double *features_noise(const struct features *features, const struct counts *counts)
{
    struct design design = features->design;
    size_t names = stack_dict_name_count(&counts->set->dict);
    double *noise = NEW(double, names), sampling = design_variance_factor(design);
    for (size_t name = 0; name < names; name++)
        noise[name] = sampling;
    for (size_t i = 0; i < features->list.len; i++) {
        const double *own = features_observations(features, i);
        double mean = observations_mean(design, own);
        if (features->list.items[i].kind == FEATURE_SELF && mean > 0)
            noise[features->list.items[i].subject] =
                fmax(sampling, observations_uncertainty(design, own, mean).variance / mean);
    }
    return noise;
}

// The speed of the machine during each run.

// Both were tuned (see compare.h). Among fewer functions, one that changed would sway the median.
enum { ENOUGH_FUNCTIONS = 8, REFINEMENTS = 3 };

// A function by which the speed is measured.
struct gauge {
    const double *counts;
    double mean;
};

static bool start_from_medians(struct design design, const struct gauge *gauges, size_t count,
                               double *speeds)
{
    AUTO_FREE double *ratios = NEW(double, count);
    for (size_t run = 0; run < design.runs; run++) {
        for (size_t i = 0; i < count; i++)
            ratios[i] = gauges[i].counts[run] / gauges[i].mean;
        numbers_sort(ratios, count);
        speeds[run] = (ratios[(count - 1) / 2] + ratios[count / 2]) / 2;
        if (speeds[run] <= 0)
            return false;
    }
    return true;
}

// Averages the gauges again, trusting each by how well the present speeds explain it. Returns the
// variance that sampling alone would give the result.
static double refine(struct design design, const struct gauge *gauges, size_t count, double *speeds)
{
    AUTO_FREE double *corrected = NEW(double, design.runs);
    AUTO_FREE double *sums = NEW(double, design.runs);
    double mean_speed = observations_mean(design, speeds), expected = 0, variance = 0;
    for (const struct gauge *gauge = gauges; gauge < gauges + count; gauge++) {
        for (size_t run = 0; run < design.runs; run++)
            corrected[run] = gauge->counts[run] * mean_speed / speeds[run];
        double dispersion = fmax(1, observations_variance(design, corrected) / gauge->mean);
        double trust = 1 / (dispersion * dispersion);
        for (size_t run = 0; run < design.runs; run++)
            sums[run] += trust * gauge->counts[run];
        expected += trust * gauge->mean;
        variance += trust * trust * dispersion * gauge->mean;
    }
    for (size_t run = 0; run < design.runs; run++)
        speeds[run] = sums[run] / expected;
    return variance / (expected * expected);
}

bool run_speeds_estimate(const struct features *features, const double *observations, bool shares,
                         double *speeds)
{
    struct design design = features->design;
    AUTO_FREE struct gauge *gauges = NEW(struct gauge, features->list.len);
    size_t count = 0;
    for (size_t i = 0; i < features->list.len; i++) {
        const double *counts = observations + i * design.runs;
        double mean = observations_mean(design, counts);
        if (features->list.items[i].kind == FEATURE_SELF && mean >= STEADY_COUNT &&
            observations_side_mean(design, counts, SIDE_BASE) > 0 &&
            observations_side_mean(design, counts, SIDE_NEW) > 0)
            gauges[count++] = (struct gauge){counts, mean};
    }
    if (count < (shares ? 1 : ENOUGH_FUNCTIONS) ||
        !start_from_medians(design, gauges, count, speeds))
        return false;
    double sampling_variance = 0;
    for (int i = 0; i < REFINEMENTS; i++)
        sampling_variance = refine(design, gauges, count, speeds);
    // Correcting adds the estimate's own error and removes the true variation. That is a gain once
    // the true variation is the larger of the two, and so their sum is above twice the error.
    return shares || observations_variance(design, speeds) > 2 * sampling_variance;
}
