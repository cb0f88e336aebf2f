#include "load/comparison.h"

#include "base/memory.h"
#include "load/screening.h"

// The verdict's own metric keeps half of alpha, and the others share the rest.
static struct error *compare_with_heap(const struct source_list sides[SIDE_COUNT],
                                       struct load_options load, struct compare_options options,
                                       struct comparison *comparison, struct context *context)
{
    struct verdict *verdict = &comparison->verdict;
    if (load.metric && heap_metric_named(str_of(load.metric)) != HEAP_METRIC_COUNT)
        run_set_name_heap_metric(&comparison->runs.set, heap_metric_named(str_of(load.metric)));
    enum heap_metric own = run_set_heap_metric(&comparison->runs.set);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        TRY(sources_check_can_read_again(&sides[side], "each metric of allocations is compared"));
    options.alpha /= 2;
    TRY(compare_runs(&comparison->runs.set, &options, verdict));
    options.alpha /= HEAP_METRIC_COUNT - (own != HEAP_METRIC_COUNT);
    options.method = METHOD_AUTO;
    load.accepts_wall_time_alone = true;
    load.shares_lines = comparison->runs.set.lines;
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        struct heap_comparison *part = &comparison->heap[metric];
        verdict->heap[metric] = metric == own ? verdict : &part->verdict;
        if (metric == own)
            continue;
        // All that is amiss with the runs has been said.
        CLEANUP(context_deinit) struct context quiet = context_fork(context);
        part->load = load;
        part->load.metric = heap_metrics[metric].name;
        TRY(load_runs(sides, &part->load, &part->runs, NULL, &quiet));
        run_set_name_heap_metric(&part->runs.set, metric);
        // What is live at one moment doesn't grow with the work that a run gets done.
        if (metric == HEAP_PEAK || metric == HEAP_LEAKED) {
            options.is_normalized = false;
            VEC_EACH (run, &part->runs.set.runs) {
                scores_deinit(&run->scores);
                run->scores = (struct scores){0};
            }
        }
        TRY(compare_runs(&part->runs.set, &options, &part->verdict));
    }
    return NULL;
}

struct error *comparison_test(const struct comparison_plan *plan,
                              const struct source_list sides[SIDE_COUNT],
                              struct comparison *comparison, struct context *context)
{
    if (run_set_has_heap(&comparison->runs.set))
        return compare_with_heap(sides, *plan->load, *plan->compare, comparison, context);
    return compare_runs(&comparison->runs.set, plan->compare, &comparison->verdict);
}

struct error *comparison_make(const struct comparison_plan *plan,
                              const struct source_list sides[SIDE_COUNT],
                              struct report_inputs *report, struct comparison *comparison,
                              struct context *context)
{
    comparison->load = *plan->load;
    comparison->load.accepts_wall_time_alone = true;
    TRY(load_runs(sides, &comparison->load, &comparison->runs, report, context));
    if (plan->inspect_runs)
        plan->inspect_runs(&comparison->runs, &context->warnings);

    TRY(comparison_test(plan, sides, comparison, context));
    if (!plan->limits)
        return NULL;
    struct error *err = gate_decide(&comparison->verdict, plan->limits, &comparison->gate);
    TRY(plan->limits_name ? error_at(plan->limits_name, err) : err);
    comparison->verdict.gate = &comparison->gate;
    return NULL;
}

void comparison_deinit(struct comparison *comparison)
{
    verdict_deinit(&comparison->verdict);
    loaded_runs_deinit(&comparison->runs);
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++) {
        verdict_deinit(&comparison->heap[metric].verdict);
        loaded_runs_deinit(&comparison->heap[metric].runs);
    }
}

static struct error *add_next(const struct comparison_plan *plan,
                              const struct variant_runs *variants,
                              const struct comparison_consumer *consumer, struct comparisons *all,
                              struct warnings *said, struct context *context)
{
    struct comparison *comparison = &all->items[all->count];
    all->verdicts[all->count] = &comparison->verdict;
    size_t variant = ++all->count;
    const struct source_list sides[] = {variants->sources[0], variants->sources[variant]};
    CLEANUP(report_inputs_deinit) struct report_inputs inputs = {0};
    struct report_inputs *report = consumer->wants_report ? &inputs : NULL;
    if (report)
        report_inputs_init(report, sides, SIDE_COUNT, plan->load);

    // The base is loaded for every comparison, and what is amiss with it is worth hearing once.
    struct context part = context_fork(context);
    struct error *err = comparison_make(plan, sides, report, comparison, &part);
    warnings_drop_repeats(&part.warnings, said);
    context_join(context, variant > 1 ? variants->names[variant] : NULL, &part);
    TRY(err);

    comparison->verdict.new_name = variants->names[variant];
    err = consumer->consume(consumer->arg, variant, &comparison->verdict, report);
    run_set_drop_lines(&comparison->runs.set);
    for (enum heap_metric metric = 0; metric < HEAP_METRIC_COUNT; metric++)
        run_set_drop_lines(&comparison->heap[metric].runs.set);
    return err;
}

struct error *comparisons_make(const struct comparison_plan *plan,
                               const struct variant_runs *variants,
                               const struct comparison_consumer *consumer, struct comparisons *all,
                               struct context *context)
{
    size_t count = variants->count;
    all->items = NEW(struct comparison, count);
    all->verdicts = NEW(const struct verdict *, count);
    CLEANUP(warnings_deinit) struct warnings said = {0};
    for (size_t variant = 1; variant < count; variant++) {
        struct error *err = add_next(plan, variants, consumer, all, &said, context);
        TRY(count > SIDE_COUNT ? error_at(variants->names[variant], err) : err);
        count = MIN(count, 1 + all->verdicts[0]->comparisons);
    }
    if (count < variants->count)
        warnings_add(&context->warnings, WARNING_NOTE,
                     "left out %s%s, as the base runs are of an experiment with %zu variants",
                     variants->names[count], count + 1 < variants->count ? " and later ones" : "",
                     count);
    return NULL;
}

void comparisons_deinit(struct comparisons *all)
{
    for (size_t i = 0; i < all->count; i++)
        comparison_deinit(&all->items[i]);
    free(all->items);
    free(all->verdicts);
}
