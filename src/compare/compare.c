#include "compare/compare.h"

#include "base/memory.h"
#include "compare/hotelling.h"
#include "compare/locate.h"

// Clocks and memory counters are fine-grained, but equal values must not have zero variance. Any
// value far below MIN_SHARE would do.
static const double RESOURCE_RESOLUTION = 1e-6;

// `resolution` is the smallest step of the observations, as a share of their size.
static struct estimate test_per_run_total(const struct verdict *verdict, const double *observations,
                                          double resolution, double level)
{
    struct design design = verdict->set->design;
    struct estimate estimate =
        observations_estimate_ratio(design, observations, resolution * resolution);
    if (verdict->has_too_few_runs)
        return estimate_untested(estimate.before, estimate.after);
    double least = MIN_SHARE * estimate.before;
    estimate.is_significant = estimate.p <= level && fabs(estimate.delta) >= least;
    estimate.is_beyond_drift = observations_is_beyond_drift(design, observations, least);
    return estimate;
}

static void test_resources(struct verdict *verdict)
{
    const struct run_set *set = verdict->set;
    AUTO_FREE double *observations = NEW(double, set->runs.len);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        bool is_known = true;
        for (size_t run = 0; run < set->runs.len; run++)
            is_known &= (observations[run] = set->runs.items[run].summary.resources[resource]) > 0;
        verdict->has_resource[resource] = is_known;
        // Wall time has a say in the outcome, so it shares alpha with the metric.
        double level = verdict->alpha;
        if (resource == RESOURCE_WALL && !verdict->lacks_samples)
            level = verdict->is_normalized ? 0 : verdict->alpha / 4;
        if (is_known)
            verdict->resources[resource] =
                test_per_run_total(verdict, observations, RESOURCE_RESOLUTION, level);
    }
}

static void test_total(struct verdict *verdict, const double *totals, double sample_weight)
{
    struct design design = verdict->set->design;
    double level = verdict->alpha / (verdict->has_resource[RESOURCE_WALL] ? 4 : 2);
    verdict->total =
        test_per_run_total(verdict, totals, 1 / observations_mean(design, totals), level);
    if (verdict->is_normalized)
        verdict->total = estimate_untested(verdict->total.before, verdict->total.after);
    estimate_scale(&verdict->total, sample_weight);
    verdict->total_observations = verdict_keep_observations(verdict, totals, sample_weight);
}

static struct error *compare_by_hotelling(const struct counts *counts, struct verdict *verdict)
{
    AUTO_FREE double *scales = NEW(double, counts->design.runs);
    for (size_t run = 0; run < counts->design.runs; run++)
        scales[run] = verdict->is_normalized ? counts->scales[run] * counts->sample_weight : 1;
    TRY(hotelling_test(counts->set, scales, verdict));
    // The paper's test alone says whether the profiles differ.
    verdict->total.is_significant &= verdict->hotelling.p <= verdict->alpha;
    return NULL;
}

static void rank_changes(struct verdict *verdict)
{
    AUTO_FREE uint32_t *places = NEW(uint32_t, verdict->changes.len);
    changes_rank(&verdict->changes, places);
    VEC_EACH (change, &verdict->change_of_column)
        if (*change != NO_ID)
            *change = places[*change];
}

static bool all_are_interleaved(const struct run_set *set)
{
    VEC_EACH (run, &set->runs)
        if (!run->summary.is_interleaved)
            return false;
    return true;
}

static bool any_is_empty(const struct counts *counts)
{
    for (size_t run = 0; run < counts->design.runs; run++)
        if (counts->totals[run] == 0)
            return true;
    return false;
}

struct error *compare_runs(struct run_set *set, const struct compare_options *options,
                           struct verdict *verdict)
{
    CLEANUP(counts_deinit) struct counts counts = {0};
    counts_init(&counts, set, options->is_normalized, options->method == METHOD_AUTO);
    *verdict = (struct verdict){
        .set = set,
        .method = options->method,
        .alpha = options->alpha,
        .is_interleaved = options->is_interleaved || all_are_interleaved(set),
        .is_normalized = options->is_normalized,
        .has_too_few_runs = set->runs.len < MIN_RUNS,
        .lacks_samples = any_is_empty(&counts),
        .sample_weight = counts.sample_weight,
    };
    memcpy(verdict->interrupt_shares, counts.interrupt_shares, sizeof counts.interrupt_shares);
    VEC_RESIZE(&verdict->change_of_column, set->columns.len, 0xff);
    test_resources(verdict);
    test_total(verdict, counts.totals, counts.sample_weight);

    if (verdict->lacks_samples) {
        if (!verdict->has_resource[RESOURCE_WALL])
            return error_new("some runs have no samples and others no wall time, so nothing can "
                             "be compared");
    } else if (options->method == METHOD_HOTELLING) {
        TRY(compare_by_hotelling(&counts, verdict));
    } else if (verdict->has_too_few_runs) {
        locate_differences(&counts, verdict);
    } else {
        locate_changes(&counts, verdict);
    }
    rank_changes(verdict);
    verdict_decide(verdict);
    return NULL;
}
