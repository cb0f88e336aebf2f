#include "compare/totals.h"

#include "base/memory.h"
#include "compare/measures.h"
#include "stats/ratio.h"

// How the half of alpha that the places leave is shared, if there is more than the total to test.
// Peak memory hardly varies, so its small share costs it little power.
static const double TIME_SHARE_OF_ALPHA = 0.2, MEMORY_SHARE_OF_ALPHA = 0.1;

static const double SLIGHT_SHARE_OF_BACKGROUND = 0.05;

static bool is_significant_at(const struct estimate *estimate, double level)
{
    return estimate->p <= level && !estimate_allows_zero(estimate) &&
           fabs(estimate->delta) >= MIN_SHARE * estimate->before;
}

static bool is_beyond_drift(struct design design, const double *observations, const bool *is_used)
{
    AUTO_FREE double *logs = NEW(double, design.runs);
    struct design used = {0};
    for (size_t run = 0; run < design.runs; run++)
        if (is_used[run]) {
            logs[used.runs++] = log(observations[run]);
            used.base_runs += design_side(design, run) == SIDE_BASE;
        }
    return observations_is_beyond_drift(used, logs, MIN_SHARE);
}

// `resolution` is the smallest step of the observations, as a share of their size.
static struct estimate test_ratio(struct design design, const double *observations,
                                  double resolution, double level, bool *is_used)
{
    struct ratio ratio = ratio_estimate(design, observations, resolution, is_used);
    struct estimate estimate = ratio.estimate;
    estimate.is_significant = is_significant_at(&estimate, level);
    estimate.is_beyond_drift = !isnan(estimate.p) && is_beyond_drift(design, observations, is_used);
    return estimate;
}

// For counts of which some are zero, and so have no ratio.
static struct estimate test_counts(struct design design, const double *counts, double level)
{
    double variance = observations_mean(design, counts); // as in a Poisson distribution
    if (variance == 0)
        return (struct estimate){.p = 1};
    struct estimate estimate = observations_estimate(design, counts, variance);
    estimate_allow_for_looks(&estimate, design, observations_uncertainty(design, counts, variance));
    estimate.is_significant = is_significant_at(&estimate, level);
    estimate.is_beyond_drift =
        observations_is_beyond_drift(design, counts, MIN_SHARE * estimate.before);
    return estimate;
}

static struct estimate test_total(const struct verdict *verdict, const double *observations,
                                  double resolution, double level, bool *is_used)
{
    struct design design = verdict->set->design;
    if (verdict->has_too_few_runs)
        return estimate_of_means(design, observations);
    for (size_t run = 0; !verdict->lacks_samples && run < design.runs; run++)
        if (observations[run] == 0)
            return test_counts(design, observations, level);
    return test_ratio(design, observations, resolution, level, is_used);
}

struct estimate totals_test_amounts(struct design design, const double *observations, double level)
{
    AUTO_FREE bool *is_used = NEW(bool, design.runs);
    return test_ratio(design, observations, RESOURCE_RESOLUTION, level, is_used);
}

// Measures that stand beside time take half of its share.
static double alpha_for_time(const struct verdict *verdict)
{
    return verdict->measures.len ? verdict->alpha / 2 : verdict->alpha;
}

void totals_test_measures(struct verdict *verdict)
{
    double share = verdict->lacks_samples ? (1 - MEMORY_SHARE_OF_ALPHA) / 2 : TIME_SHARE_OF_ALPHA;
    if (verdict_rests_on_measures(verdict))
        share = 1 - MEMORY_SHARE_OF_ALPHA;
    measures_test(verdict, verdict->alpha * share);
}

static double wall_level(const struct verdict *verdict)
{
    return alpha_for_time(verdict) *
           (verdict->lacks_samples ? 1 - MEMORY_SHARE_OF_ALPHA : TIME_SHARE_OF_ALPHA);
}

// Returns NULL unless every run states the resource.
static double *observe(struct verdict *verdict, enum resource resource)
{
    const struct run_set *set = verdict->set;
    double *observations = ARENA_NEW(&verdict->arena, double, set->runs.len);
    for (size_t run = 0; run < set->runs.len; run++)
        if (!((observations[run] = set->runs.items[run].summary.resources[resource]) > 0))
            return NULL;
    return observations;
}

static enum queueing judge_queueing(const struct verdict *verdict, bool *is_used)
{
    const struct run_set *set = verdict->set;
    AUTO_FREE double *stretches = NEW(double, set->runs.len);
    for (size_t run = 0; run < set->runs.len; run++) {
        const struct run_summary *summary = &set->runs.items[run].summary;
        if (!summary->has_queue_time)
            return QUEUEING_UNKNOWN;
        stretches[run] = 1 + summary->queue_ns / summary->resources[RESOURCE_CPU];
    }
    // The level is lenient, as wall time with its queueing is still a fair test, only a noisier
    // one.
    bool differs =
        test_total(verdict, stretches, RESOURCE_RESOLUTION, 1 - CONFIDENCE, is_used).is_significant;
    return differs && verdict->is_interleaved ? QUEUEING_COUNTED : QUEUEING_LEFT_OUT;
}

static void account_for_queueing(struct verdict *verdict, double *wall_times, bool *is_used)
{
    const struct run_set *set = verdict->set;
    verdict->queueing = judge_queueing(verdict, is_used);
    for (size_t run = 0; verdict->queueing != QUEUEING_UNKNOWN && run < set->runs.len; run++) {
        enum side side = design_side(set->design, run);
        double queue_ns = set->runs.items[run].summary.queue_ns;
        verdict->queue_ns[side] += queue_ns / (double)design_side_runs(set->design, side);
        wall_times[run] -= verdict->queueing == QUEUEING_LEFT_OUT ? queue_ns : 0;
    }
}

void totals_test_resources(struct verdict *verdict)
{
    const double levels[RESOURCE_COUNT] = {
        [RESOURCE_WALL] = wall_level(verdict),
        [RESOURCE_CPU] = verdict->alpha * TIME_SHARE_OF_ALPHA,
        [RESOURCE_PEAK_MEMORY] = verdict->alpha * MEMORY_SHARE_OF_ALPHA,
    };
    AUTO_FREE bool *is_used = NEW(bool, verdict->set->runs.len);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        double *observations = observe(verdict, resource);
        if (!observations)
            continue;
        if (resource == RESOURCE_WALL)
            account_for_queueing(verdict, observations, is_used);
        verdict->has_resource[resource] = true;
        verdict->resource_observations[resource] = observations;
        verdict->resources[resource] =
            test_total(verdict, observations, RESOURCE_RESOLUTION, levels[resource], is_used);
    }
}

void totals_test_profile(struct verdict *verdict, const struct counts *counts, bool *is_used)
{
    struct design design = verdict->set->design;
    for (size_t run = 0; run < design.runs; run++)
        is_used[run] = true;
    double level = alpha_for_time(verdict) * TIME_SHARE_OF_ALPHA *
                   (verdict->has_resource[RESOURCE_WALL] ? 1 : 2);
    AUTO_FREE double *totals = NEW(double, design.runs);
    for (size_t run = 0; run < design.runs; run++)
        totals[run] = counts->totals[run] + counts->background;
    verdict->total =
        test_total(verdict, totals, 1 / observations_mean(design, totals), level, is_used);
    // Changes are given as shares of the base's total, so the background stays if that is near 0.
    verdict->total_has_background =
        verdict->total.before < (1 + SLIGHT_SHARE_OF_BACKGROUND) * counts->background;
    if (!verdict->total_has_background) {
        verdict->total.before -= counts->background;
        verdict->total.after -= counts->background;
    }
    if (verdict->is_normalized)
        verdict->total = estimate_untested(verdict->total.before, verdict->total.after);
    estimate_scale(&verdict->total, counts->sample_weight);
    verdict->total_observations = verdict_keep_observations(
        verdict, verdict->total_has_background ? totals : counts->totals, counts->sample_weight);
}

static void confirm(const struct verdict *verdict, struct estimate *estimate)
{
    estimate->is_significant |= estimate->delta * verdict->sum_of_changes.delta > 0 &&
                                is_significant_at(estimate, verdict->alpha);
}

void totals_confirm_by_causes(struct verdict *verdict)
{
    if (!verdict->sum_of_changes.is_significant)
        return;
    confirm(verdict, &verdict->total);
    confirm(verdict, &verdict->resources[RESOURCE_CPU]);
}
