#include "experiment/look.h"

#include "compare/clarity.h"
#include "load/vectors.h"

struct error *look_at_runs(const struct question *question,
                           const struct source_list sides[SIDE_COUNT],
                           const struct context *context, struct look *look)
{
    CLEANUP(context_deinit) struct context quiet = context_fork(context);
    quiet.progress = NULL;
    struct load_options load = *question->load;
    load.accepts_wall_time_alone = true;
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    TRY(load_runs(sides, &load, &runs, NULL, &quiet));

    struct compare_options options = *question->compare;
    options.skips_causes = true;
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    TRY(compare_runs(&runs.set, &options, &verdict));
    struct gate gate;
    if (question->limits) {
        TRY(gate_decide(&verdict, question->limits, &gate));
        verdict.gate = &gate;
    }
    const struct estimate *estimate = verdict_main_estimate(&verdict);
    *look = (struct look){verdict_is_clear(&verdict, question->precision_percent / 100),
                          verdict.duets.plain_stands, estimate->low / fabs(estimate->before),
                          estimate->high / fabs(estimate->before)};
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
