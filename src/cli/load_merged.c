#include "cli/load_merged.h"

#include "analysis/select.h"
#include "base/memory.h"

struct merging {
    struct extraction extraction;
    struct merger *merger;
    char *why_empty; // of the first run that added nothing
};

static struct error *merge_run(void *context, struct run *run, struct warnings *warnings)
{
    struct merging *merging = context;
    const struct extraction *extraction = &merging->extraction;
    struct run *result = &merging->merger->run;
    bool is_alone = !merging->merger->sums;
    bool has_samples = run->samples.stacks.len;
    if (is_alone && (!extraction_changes_runs(extraction) ||
                     (!has_samples && run->system.readings.ticks.len))) {
        struct run empty = *result;
        *result = *run;
        *run = empty;
        return NULL;
    }
    if (!run->samples.metrics.len && run->system.was_recorded)
        return error_new(ERROR_USAGE, "no tick of its system metrics is in the range of --time");
    TRY(extract_run(run, extraction, merging->merger, warnings));
    if (is_alone) {
        result->system = run->system;
        run->system = (struct system){0};
    } else {
        result->system.was_recorded |= run->system.was_recorded;
    }
    if (!result->samples.stacks.len && !merging->why_empty) {
        bool is_zero = run->samples.stacks.len && !view_drops_samples(extraction->view);
        merging->why_empty = load_explain_emptiness(
            run, extraction->view,
            is_zero && extraction->metric ? run_find_metric(run, str_of(extraction->metric))
                                          : NO_ID);
    }
    return NULL;
}

struct error *load_merged(struct invocation *invocation, const struct load_options *options,
                          const struct path_list *paths, enum extraction_style style,
                          struct merger *merger)
{
    merger_init(merger, paths->list.len > 1);
    struct run_needs needs = RUN_NEEDS_EVERYTHING;
    needs.time = options->view.time;
    if (!options->accepts_system_alone)
        needs.system = (struct system_needs){0};
    struct merging merging = {{&options->view, options->metric, style}, merger};
    struct error *err = load_runs(invocation, options, paths, &needs, merge_run, &merging);
    AUTO_FREE char *why_empty = merging.why_empty;
    if (!err && !merger->run.samples.stacks.len && (why_empty || !options->accepts_system_alone))
        return load_nothing_left_error(paths, why_empty);
    return err;
}
