#include "compare/duets.h"

#include "base/memory.h"
#include "compare/pairing.h"
#include "compare/totals.h"
#include "stats/distribution.h"
#include "stats/ratio.h"

static bool *select_kind(const struct run_set *set, bool is_duet, size_t counts[SIDE_COUNT])
{
    bool *chosen = NEW(bool, set->runs.len);
    counts[SIDE_BASE] = counts[SIDE_NEW] = 0;
    for (size_t run = 0; run < set->runs.len; run++) {
        chosen[run] = set->runs.items[run].summary.is_duet == is_duet;
        counts[design_side(set->design, run)] += chosen[run];
    }
    return chosen;
}

static struct ratio estimate_kind(struct run_set *set, bool is_duet, size_t *rounds)
{
    struct ratio ratio = {estimate_untested(0, 0), NAN, NAN};
    size_t counts[SIDE_COUNT];
    AUTO_FREE bool *chosen = select_kind(set, is_duet, counts);
    if (!(*rounds = MIN(counts[SIDE_BASE], counts[SIDE_NEW])))
        return ratio;
    struct run_set_whole whole = run_set_narrow(set, chosen);
    run_set_pair(set, false);
    AUTO_FREE double *times = NEW(double, set->runs.len);
    for (size_t run = 0; run < set->runs.len; run++)
        times[run] = set->runs.items[run].summary.resources[RESOURCE_CPU];
    if (set->design.pairs)
        ratio = ratio_estimate(set->design, times, RESOURCE_RESOLUTION, chosen);
    else
        ratio.estimate = estimate_of_means(set->design, times);
    run_set_restore(set, whole);
    return ratio;
}

// Welch's test of the two logarithms. A gap too small to count as a change is none.
static bool disagree(const struct ratio *duet, const struct ratio *plain)
{
    double gap = log(duet->estimate.after / duet->estimate.before) -
                 log(plain->estimate.after / plain->estimate.before);
    double own = duet->error * duet->error, other = plain->error * plain->error;
    if (!(own + other > 0) || fabs(gap) < MIN_SHARE)
        return false;
    double df = pow(own + other, 2) / (own * own / duet->df + other * other / plain->df);
    return student_tails(gap / sqrt(own + other), df) <= 1 - CONFIDENCE;
}

struct duet_check duets_choose(struct run_set *set)
{
    struct duet_check check = {0};
    struct ratio duet = estimate_kind(set, true, &check.duet_rounds);
    if (!check.duet_rounds)
        return check;
    struct ratio plain = estimate_kind(set, false, &check.plain_rounds);
    check.duet = duet.estimate;
    check.plain = plain.estimate;
    check.plain_stands = disagree(&duet, &plain);
    size_t counts[SIDE_COUNT];
    AUTO_FREE bool *chosen = select_kind(set, !check.plain_stands, counts);
    run_set_keep(set, chosen);
    return check;
}
