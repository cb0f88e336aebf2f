#include "compare/pairing.h"

#include "base/memory.h"

// Runs without a partner are not used, so pairing must keep this many, and half of the smaller
// side. Two pairs would leave one degree of freedom.
enum { MIN_PAIRS = 3 };

struct placed_run {
    struct packed_run run;
    size_t place;
    bool has_partner;
};

static int compare_rounds(const struct placed_run *first, const struct placed_run *second)
{
    const struct run_summary *a = &first->run.summary, *b = &second->run.summary;
    int order = COMPARE(a->experiment, b->experiment);
    return order ? order : COMPARE(a->round, b->round);
}

static int by_partner_and_round(const void *a, const void *b)
{
    const struct placed_run *first = a, *second = b;
    int order = COMPARE(second->has_partner, first->has_partner);
    order = order ? order : compare_rounds(first, second);
    return order ? order : COMPARE(first->place, second->place);
}

static void sort_sides(struct design design, struct placed_run *runs)
{
    qsort(runs, design.base_runs, sizeof *runs, by_partner_and_round);
    qsort(runs + design.base_runs, design_side_runs(design, SIDE_NEW), sizeof *runs,
          by_partner_and_round);
}

// Returns the number of pairs. The sides must be sorted.
static size_t find_partners(struct design design, struct placed_run *runs)
{
    size_t pairs = 0;
    for (size_t base = 0, new = design.base_runs; base < design.base_runs &&new < design.runs;) {
        int order = compare_rounds(&runs[base], &runs[new]);
        if (!order && runs[base].run.summary.experiment) {
            runs[base].has_partner = runs[new].has_partner = true;
            pairs++;
        }
        base += order <= 0;
        new += order >= 0;
    }
    return pairs;
}

// Returns the number of rounds that both sides have a run of, whether or not they are used as
// pairs.
static size_t pair_by_round(struct run_set *set)
{
    struct design design = set->design;
    AUTO_FREE struct placed_run *runs = NEW(struct placed_run, design.runs);
    for (size_t run = 0; run < design.runs; run++)
        runs[run] = (struct placed_run){set->runs.items[run], run};
    sort_sides(design, runs);
    size_t pairs = find_partners(design, runs);
    if (pairs < MIN_PAIRS || 2 * pairs < MIN(design.base_runs, design_side_runs(design, SIDE_NEW)))
        return pairs;
    sort_sides(design, runs);
    for (size_t run = 0; run < design.runs; run++)
        set->runs.items[run] = runs[run].run;
    return set->design.pairs = pairs;
}

bool run_set_pair(struct run_set *set, bool is_said_to_be)
{
    set->design.pairs = 0;
    size_t shared_rounds = pair_by_round(set);
    if (set->design.pairs)
        return true;

    // Release 0.1.0 marked its runs as interleaved, but named no experiment.
    uint64_t experiment = set->runs.items[0].summary.experiment;
    bool is_interleaved = !experiment || shared_rounds;
    VEC_EACH (run, &set->runs)
        is_interleaved &= run->summary.is_interleaved && run->summary.experiment == experiment;
    is_interleaved |= is_said_to_be;
    size_t base_runs = set->design.base_runs;
    if (is_interleaved && !shared_rounds && 2 * base_runs == set->design.runs &&
        base_runs >= MIN_PAIRS)
        set->design.pairs = base_runs;
    return is_interleaved;
}
