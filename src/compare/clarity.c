#include "compare/clarity.h"

#include "compare/unseen.h"
#include "profile/profile.h"

// A large change is clear once it is known to this share of its size. A rule of thumb.
static const double SHARE_OF_CHANGE = 0.25;

static double margin_of(const struct estimate *estimate)
{
    return (estimate->high - estimate->low) / 2 / fabs(estimate->before);
}

static const struct estimate *deciding_estimate(const struct verdict *verdict)
{
    if (verdict_rests_on_measures(verdict)) {
        const struct estimate *widest = &verdict->measures.items[0].estimate;
        VEC_EACH (measure, &verdict->measures)
            if (isnan(margin_of(widest)) || margin_of(&measure->estimate) > margin_of(widest))
                widest = &measure->estimate;
        return widest;
    }
    if (verdict->is_normalized && !verdict->lacks_samples)
        return &verdict->sum_of_changes;
    return verdict->has_resource[RESOURCE_WALL] ? &verdict->resources[RESOURCE_WALL]
                                                : &verdict->total;
}

const struct estimate *verdict_main_estimate(const struct verdict *verdict)
{
    const struct gate *gate = verdict->gate;
    for (size_t i = 0; gate && i < gate->check_count; i++)
        if (gate->checks[i].result == gate->result)
            return gate->checks[i].estimate;
    return deciding_estimate(verdict);
}

// The tests share alpha, so a range can leave out zero before the change is significant. That is
// no answer, however narrow it is.
static bool is_borderline(const struct estimate *estimate)
{
    return !estimate->is_significant && !estimate_allows_zero(estimate) &&
           fabs(estimate->delta) >= MIN_SHARE * fabs(estimate->before);
}

// Whether `estimate` is known well enough for the size of `whole`, which has the same unit.
static bool is_narrow(const struct estimate *estimate, const struct estimate *whole,
                      double precision)
{
    return (estimate->high - estimate->low) / 2 <=
           fmax(precision * fabs(whole->before), SHARE_OF_CHANGE * fabs(whole->delta));
}

static bool is_known(const struct estimate *estimate, double precision)
{
    return is_narrow(estimate, estimate, precision) && !is_borderline(estimate);
}

// A command that mostly waits has few samples, whose total never gets precise, and need not. In
// duets, CPU time says the same as the total, and more exactly.
static bool is_total_known(const struct verdict *verdict, const struct estimate *chief,
                           double precision)
{
    if (verdict->lacks_samples || verdict->is_normalized || duets_stand(&verdict->duets) ||
        total_may_be_unseen(verdict) || is_known(&verdict->total, precision))
        return true;
    return chief == &verdict->resources[RESOURCE_WALL] &&
           !strcmp(verdict->set->unit, UNIT_NANOSECONDS) &&
           is_narrow(&verdict->total, chief, precision) &&
           (chief->is_significant || !is_borderline(&verdict->total));
}

// A blind gate stays undecided however many runs there are, so only its checks are waited for. So
// does a check of what was not all seen.
static bool is_gate_clear(const struct gate *gate)
{
    bool all_pass = true;
    for (size_t i = 0; i < gate->check_count; i++) {
        const struct gate_check *check = &gate->checks[i];
        struct estimate cost = check->measure ? measure_cost(check->measure) : *check->estimate;
        if (check->result == GATE_FAIL && 100 * cost.low > check->limit_percent * cost.before)
            return true;
        all_pass &= check->result == GATE_PASS || check->has_unseen;
    }
    return all_pass;
}

bool verdict_is_clear(const struct verdict *verdict, double precision)
{
    if (verdict->gate && verdict->gate->check_count)
        return is_gate_clear(verdict->gate);
    for (enum heap_metric metric = 0; verdict_has_heap(verdict) && metric < HEAP_METRIC_COUNT;
         metric++)
        if (is_borderline(&verdict->heap[metric]->total))
            return false;
    VEC_EACH (measure, &verdict->measures)
        if (!isnan(measure->estimate.low) && !is_known(&measure->estimate, precision))
            return false;
    if (verdict_rests_on_measures(verdict))
        return true;
    const struct estimate *chief = deciding_estimate(verdict);
    return is_known(chief, precision) && is_total_known(verdict, chief, precision);
}
