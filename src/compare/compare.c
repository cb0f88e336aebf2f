#include "compare/compare.h"

#include "base/memory.h"
#include "compare/hotelling.h"
#include "compare/locate.h"
#include "compare/measures.h"
#include "compare/pairing.h"
#include "compare/totals.h"
#include "compare/unseen.h"
#include "compare/work.h"
#include "profile/profile.h"
#include "stats/permutation.h"

// An experiment stops on its totals, so its looks give causes fewer tries, and a smaller alpha
// takes more permutations. So causes never get a smaller share than this. Tuned on the simulation
// of a program with a single function, which is the worst case.
static const double MIN_SHARE_FOR_CAUSES = 0.2;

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

// The test of a cause and its interval rest on different assumptions, and both must hold.
static void drop_doubtful_changes(struct verdict *verdict)
{
    AUTO_FREE bool *is_kept = NEW(bool, verdict->changes.len);
    for (size_t i = 0; i < verdict->changes.len; i++)
        is_kept[i] = !estimate_allows_zero(&verdict->changes.items[i].estimate);
    verdict_keep_changes(verdict, is_kept);
}

static void sum_changes(struct verdict *verdict)
{
    struct design design = verdict->set->design;
    AUTO_FREE double *sums = NEW(double, design.runs);
    double largest_rise = 0;
    VEC_EACH (change, &verdict->changes) {
        for (size_t run = 0; run < design.runs; run++)
            sums[run] += change->observations[run];
        largest_rise = fmax(largest_rise, change->estimate.high);
    }
    struct estimate sum = estimate_untested(0, 0);
    if (verdict->changes.len) {
        sum = observations_estimate(design, sums,
                                    observations_mean(design, sums) * verdict->sample_weight);
    } else if (verdict->features_tested) {
        sum.high = verdict->worst_min_detectable_effect;
        sum.low = -sum.high;
    }
    sum.is_significant = !estimate_allows_zero(&sum);
    // Shares that merely add up to the same total don't show that a rise was offset.
    if (!sum.is_significant && largest_rise > sum.high)
        sum.high = largest_rise;
    sum.before = verdict->total.before;
    sum.after = sum.before + sum.delta;
    sum.is_beyond_drift = observations_is_beyond_drift(design, sums, MIN_SHARE * sum.before);
    verdict->sum_of_changes = sum;
}

static void start_counts(struct counts *counts, struct run_set *set, const struct verdict *verdict)
{
    set->omits_queueing = verdict->queueing == QUEUEING_LEFT_OUT && !strcmp(set->metric, "wall");
    counts_init(counts, set, verdict->is_normalized, verdict->method == METHOD_AUTO);
}

// Among shares, amounts are for the base side's work, as those of the changes are.
static void keep_column_means(const struct counts *counts, struct verdict *verdict)
{
    const struct run_set *set = counts->set;
    struct design design = counts->design;
    if (!set->lines)
        return;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        verdict->column_means[side] = ARENA_NEW(&verdict->arena, double, set->columns.len);
    double work =
        verdict->is_normalized ? observations_side_mean(design, counts->speeds, SIDE_BASE) : 1;
    CLEANUP(cell_list_deinit) cell_list cells = {0};
    for (size_t run = 0; run < design.runs; run++) {
        enum side side = design_side(design, run);
        double factor = work * counts->sample_weight * counts->scales[run] / counts->speeds[run] /
                        (double)design_side_runs(design, side);
        run_set_unpack(set, run, &cells);
        VEC_EACH (cell, &cells)
            if (counts->slot_of_column.items[cell->column] != NO_ID)
                verdict->column_means[side][cell->column] += factor * cell->value;
    }
}

// Spreads the observations of the runs in use over all runs.
static double *widen(struct verdict *verdict, const double *observations, const bool *is_used)
{
    double *wide = ARENA_NEW(&verdict->arena, double, verdict->set->design.runs);
    for (size_t run = 0; run < verdict->set->design.runs; run++)
        wide[run] = is_used[run] ? *observations++ : NAN;
    return wide;
}

static void locate_in_used_runs(struct run_set *set, const bool *is_used, struct verdict *verdict)
{
    struct run_set_whole whole = run_set_narrow(set, is_used);
    if (whole.design.pairs && set->design.base_runs >= MIN_PERMUTED_PAIRS)
        set->design.pairs = set->design.base_runs;

    CLEANUP(counts_deinit) struct counts counts = {0};
    start_counts(&counts, set, verdict);
    double alpha = verdict->alpha;
    verdict->alpha *= fmax(design_alpha_share(set->design), MIN_SHARE_FOR_CAUSES);
    locate_changes(&counts, verdict);
    verdict->alpha = alpha;
    keep_column_means(&counts, verdict);
    drop_doubtful_changes(verdict);
    sum_changes(verdict);
    totals_confirm_by_causes(verdict);

    run_set_restore(set, whole);
    VEC_EACH (change, &verdict->changes)
        change->observations = widen(verdict, change->observations, is_used);
}

// Where the measures have all of alpha, causes only explain what one of them found. And a peak of
// the same height that has other functions in it is only another moment.
static bool are_changes_confirmed(const struct verdict *verdict)
{
    if (run_set_heap_metric(verdict->set) == HEAP_PEAK && !verdict->has_too_few_runs &&
        !verdict->is_normalized && estimate_allows_zero(&verdict->total))
        return false;
    VEC_EACH (measure, &verdict->measures)
        if (measure->estimate.is_significant)
            return true;
    return !verdict_rests_on_measures(verdict);
}

static void drop_unconfirmed_changes(struct verdict *verdict)
{
    if (are_changes_confirmed(verdict))
        return;
    verdict->changes.len = verdict->untested.len = 0;
    verdict->total.is_significant = verdict->unplaced.is_significant = false;
    VEC_EACH (change, &verdict->change_of_column)
        *change = NO_ID;
}

static bool any_is_empty(const struct run_set *set)
{
    if (run_set_is_of_locks(set))
        return !set->columns.len;
    VEC_EACH (run, &set->runs)
        if (!run->bytes.len)
            return true;
    return false;
}

// The last round says how much of alpha the looks before it have left.
static double find_alpha_share(const struct run_set *set)
{
    const struct run_summary *last = &set->runs.items[0].summary;
    VEC_EACH (run, &set->runs)
        if (run->summary.round > last->round)
            last = &run->summary;
    return last->alpha_share;
}

static size_t count_comparisons(const struct run_set *set)
{
    const struct run_summary *first = &set->runs.items[0].summary;
    VEC_EACH (run, &set->runs)
        if (run->summary.experiment != first->experiment)
            return 1;
    return MAX(first->variant_count, SIDE_COUNT) - 1;
}

struct error *compare_runs(struct run_set *set, const struct compare_options *options,
                           struct verdict *verdict)
{
    set->design.alpha_share = find_alpha_share(set);
    struct duet_check duets = duets_choose(set);
    *verdict = (struct verdict){
        .duets = duets,
        .set = set,
        .method = options->method,
        .alpha = options->alpha / (double)count_comparisons(set),
        .comparisons = count_comparisons(set),
        .is_interleaved = run_set_pair(set, options->is_interleaved),
        .is_normalized = options->is_normalized,
        .has_too_few_runs = set->runs.len < MIN_RUNS,
        .lacks_samples = any_is_empty(set),
        .sum_of_changes = estimate_untested(0, 0),
    };
    TRY(measures_gather(verdict));
    totals_test_resources(verdict);
    totals_test_measures(verdict);
    work_equalize(set, verdict);
    if (verdict_rests_on_measures(verdict))
        verdict->is_normalized = !set->is_per_work && !verdict->lacks_samples;
    CLEANUP(counts_deinit) struct counts counts = {0};
    start_counts(&counts, set, verdict);
    for (size_t run = 0; run < set->runs.len; run++)
        verdict->lacks_samples |=
            counts.totals[run] + counts.background == 0; // if all of it was set aside
    // To leak nothing is a result, and no lack of samples.
    verdict->lacks_samples &= run_set_heap_metric(set) == HEAP_METRIC_COUNT;
    verdict->sample_weight = counts.sample_weight;
    memcpy(verdict->interrupt_shares, counts.interrupt_shares, sizeof counts.interrupt_shares);
    VEC_RESIZE(&verdict->change_of_column, set->columns.len, 0xff);
    AUTO_FREE bool *is_used = NEW(bool, set->runs.len);
    totals_test_profile(verdict, &counts, is_used);
    keep_column_means(&counts, verdict);

    if (verdict->lacks_samples) {
        if (!verdict->has_resource[RESOURCE_WALL] && !verdict->measures.len)
            return error_new("some runs have no samples and others no wall time, so nothing can "
                             "be compared");
    } else if (!set->columns.len) {
        verdict->sum_of_changes = verdict->total;
    } else if (options->method == METHOD_HOTELLING) {
        TRY(compare_by_hotelling(&counts, verdict));
        sum_changes(verdict);
    } else if (verdict->has_too_few_runs) {
        locate_differences(&counts, verdict);
    } else if (!options->skips_causes || options->is_normalized) {
        locate_in_used_runs(set, is_used, verdict);
        if (!verdict->changes.len && verdict->total.is_significant && !verdict->is_normalized)
            locate_likeliest(&counts, verdict);
    }
    drop_unconfirmed_changes(verdict);
    unseen_discount(verdict);
    verdict_rank_changes(verdict);
    locate_set_moves_apart(verdict);
    verdict_decide(verdict);
    return NULL;
}
