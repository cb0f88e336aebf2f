#include "experiment/look.h"

#include "compare/clarity.h"
#include "load/comparison.h"

struct error *look_at_runs(const struct question *question,
                           const struct source_list sides[SIDE_COUNT],
                           const struct context *context, struct look *look)
{
    CLEANUP(context_deinit) struct context quiet = context_fork(context);
    quiet.progress = NULL;
    struct compare_options options = *question->compare;
    options.skips_causes = !question->accepts_cause || question->limits;
    struct comparison_plan plan = {question->load, &options, question->limits};
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    TRY(comparison_make(&plan, sides, NULL, &comparison, &quiet));

    const struct verdict *verdict = &comparison.verdict;
    const struct estimate *estimate = verdict_main_estimate(verdict);
    *look = (struct look){verdict_is_clear(verdict, question->precision_percent / 100),
                          verdict->duets.plain_stands, estimate->low / fabs(estimate->before),
                          estimate->high / fabs(estimate->before)};
    // That is, known to within half of their size. A rule of thumb.
    const struct estimate *causes = &verdict->sum_of_changes;
    look->is_clear |= !options.skips_causes && verdict->outcome == OUTCOME_SLOWER &&
                      causes->delta > 0 && causes->low > causes->delta / 2;
    return NULL;
}

void look_join(struct look *all, const struct look *other)
{
    all->is_clear &= other->is_clear;
    all->doubts_duets |= other->doubts_duets;
    if (!(all->high - all->low >= other->high - other->low)) {
        all->low = other->low;
        all->high = other->high;
    }
}
