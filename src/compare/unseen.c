#include "compare/unseen.h"

#include "base/memory.h"
#include "compare/counts.h"

bool side_has_unseen(const struct run_set *set, enum side side)
{
    if (run_set_heap_metric(set) == HEAP_METRIC_COUNT && !run_set_is_of_locks(set))
        return false;
    for (size_t run = 0; run < set->runs.len; run++)
        if (design_side(set->design, run) == side && set->runs.items[run].summary.has_unseen)
            return true;
    return false;
}

enum side find_blind_side(const struct run_set *set)
{
    bool in_base = side_has_unseen(set, SIDE_BASE);
    if (in_base == side_has_unseen(set, SIDE_NEW))
        return SIDE_COUNT;
    return in_base ? SIDE_BASE : SIDE_NEW;
}

static bool is_less_on(enum side side, const struct estimate *estimate)
{
    return side == SIDE_NEW ? estimate->delta < 0 : side == SIDE_BASE && estimate->delta > 0;
}

bool total_may_be_unseen(const struct verdict *verdict)
{
    return is_less_on(find_blind_side(verdict->set), &verdict->total);
}

void unseen_discount(struct verdict *verdict)
{
    enum side blind = find_blind_side(verdict->set);
    if (blind == SIDE_COUNT)
        return;
    struct estimate *sums[] = {&verdict->total, &verdict->sum_of_changes, &verdict->unplaced};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (is_less_on(blind, sums[i]))
            *sums[i] = estimate_untested(sums[i]->before, sums[i]->after);

    AUTO_FREE bool *is_kept = NEW(bool, verdict->changes.len);
    for (size_t i = 0; i < verdict->changes.len; i++)
        is_kept[i] = !is_less_on(blind, &verdict->changes.items[i].estimate);
    verdict_keep_changes(verdict, is_kept);
    if (!verdict->changes.len) // what is missing can pass for a move too
        verdict->moves.len = 0;

    size_t kept = 0;
    VEC_EACH (change, &verdict->untested)
        if (!is_less_on(blind, &change->estimate))
            verdict->untested.items[kept++] = *change;
    verdict->untested.len = kept;
}
