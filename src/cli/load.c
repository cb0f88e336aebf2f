#include "cli/load.h"

#include <sys/stat.h>

#include "analysis/health.h"
#include "analysis/project.h"
#include "analysis/select.h"
#include "analysis/stack_map.h"
#include "base/memory.h"
#include "base/pipeline.h"
#include "cli/progress_meter.h"
#include "model/expansion.h"

struct slot {
    struct run run;
    struct warnings warnings;
};

struct loading {
    struct invocation *invocation;
    const struct load_options *options;
    struct read_options read;
    const struct path_list *paths;
    const struct run_needs *needs;
    run_user *use;
    void *context;
    struct slot *slots; // by worker
    struct health health;
};

static struct error *check_has_samples(const struct run *run, const struct load_options *options)
{
    if (options->accepts_wall_time_alone && run_find_fact(run, STR(FACT_WALL_TIME)))
        return NULL;
    const struct sample_table *samples = &run->samples;
    if (samples->stacks.len || samples->out_of_range ||
        (options->accepts_system_alone && run->system.was_recorded))
        return NULL;
    if (run->system.was_recorded && !samples->metrics.len)
        return error_new(
            ERROR_BAD_INPUT,
            "no samples: only system metrics were recorded; 'scorch system' shows them");
    if (!run->is_complete)
        return error_new(ERROR_BAD_INPUT,
                         "no samples: it is cut short or damaged before the first");
    if (run->needs.time.is_set)
        return error_new(ERROR_USAGE, "no sample has a time, so --time can't apply");
    const char *advice = format_named(run->format)->if_empty;
    if (run->system.was_recorded)
        advice = "the program may have hardly run; 'scorch system' shows what the machine did";
    return error_new(ERROR_BAD_INPUT, "no samples%s%s", advice ? "; " : "", advice ? advice : "");
}

// Where stacks share their callers, a small file can hold more frames than there is time to visit.
static struct error *check_stack_expansion(const struct run *run,
                                           const struct load_options *options)
{
    bool is_written_out = format_named(run->format)->lists_stacks;
    bool stays_shared = !options->lists_stacks && view_keeps_stacks_whole(&options->view) &&
                        intern_count(&run->labels.sets) <= STACK_MAP_MOST_ROOTS;
    if (is_written_out || stays_shared)
        return NULL;
    struct expansion size = run_stack_expansion(run);
    return error_at("its stacks, written out one by one",
                    limits_check_unpacked(&options->read.limits, size.shared, size.written_out));
}

static struct error *read_input(void *context, struct pipeline_job job)
{
    struct loading *loading = context;
    struct slot *slot = &loading->slots[job.worker];
    const char *path = loading->paths->list.items[job.number];
    run_init(&slot->run, loading->needs);
    TRY(format_read_file(path, loading->options->format, &loading->read, &slot->run,
                         &slot->warnings));
    const char *name = paths_name(loading->paths, job.number);
    TRY(error_at(name, check_has_samples(&slot->run, loading->options)));
    return error_at(name, check_stack_expansion(&slot->run, loading->options));
}

static struct error *use_input(void *context, struct pipeline_job job)
{
    struct loading *loading = context;
    struct slot *slot = &loading->slots[job.worker];
    struct warnings *warnings = &loading->invocation->warnings;
    const char *name = paths_name(loading->paths, job.number);
    warnings_move(warnings, NULL, &slot->warnings);
    // Text was named by another tool, and its reader tells of what that lost.
    if (!loading->options->shows_health && strcmp(slot->run.format, "perf-script") != 0)
        health_add(&loading->health, &slot->run);
    struct error *err = loading->use(loading->context, &slot->run, &slot->warnings);
    warnings_move(warnings, name, &slot->warnings);
    run_deinit(&slot->run);
    return error_at(name, err);
}

static void warn_of_health(struct loading *loading)
{
    struct warnings own = {0};
    health_sort(&loading->health);
    health_warn(&loading->health, &own);
    health_deinit(&loading->health);
    const struct path_list *paths = loading->paths;
    warnings_move(&loading->invocation->warnings,
                  paths->list.len == 1 ? paths_name(paths, 0) : NULL, &own);
}

static uint64_t total_size(const struct path_list *paths)
{
    uint64_t total = 0;
    VEC_EACH (path, &paths->list) {
        struct stat status;
        if (stat(*path, &status) < 0 || !S_ISREG(status.st_mode))
            return 0;
        total += (uint64_t)status.st_size;
    }
    return total;
}

struct error *load_runs(struct invocation *invocation, const struct load_options *options,
                        const struct path_list *paths, const struct run_needs *needs, run_user *use,
                        void *context)
{
    CLEANUP(progress_meter_stop) struct progress_meter meter = {0};
    meter.progress.total_bytes = total_size(paths);
    if (!invocation->common.is_quiet)
        progress_meter_start(&meter);

    unsigned threads = invocation->common.threads;
    unsigned at_once = (unsigned)MAX(MIN(paths->list.len, (size_t)threads), (size_t)1);
    AUTO_FREE struct slot *slots = NEW(struct slot, at_once);
    struct loading loading = {invocation, options, options->read, paths,
                              needs,      use,     context,       slots};
    loading.read.threads = threads / at_once;
    loading.read.progress = &meter.progress;
    struct pipeline pipeline = {
        .context = &loading, .job_count = paths->list.len, .work = read_input, .commit = use_input};
    struct error *err = pipeline_run(&pipeline, at_once);
    warn_of_health(&loading);
    for (unsigned i = 0; i < at_once; i++) {
        run_deinit(&slots[i].run);
        warnings_deinit(&slots[i].warnings);
    }
    return err;
}

struct summing {
    const struct load_options *options;
    struct profile *profile;
    size_t run_count;
    char *why_empty; // of the first run that added nothing
};

static void note_other_events(const struct run *run, const char *asked, uint32_t metric,
                              struct warnings *warnings)
{
    uint32_t chosen = run->samples.default_metric;
    if (asked ? strcmp(asked, METRIC_SAMPLES) != 0 : metric != chosen)
        return;
    const struct metric *metrics = run->samples.metrics.items;
    if (metrics[chosen].counter == NO_ID) // it is no event, but a sum such as wall time
        return;
    CLEANUP(buffer_deinit) struct buffer others = {0};
    for (uint32_t id = 0; id < run->samples.metrics.len; id++) {
        uint32_t counter = metrics[id].counter;
        if (counter != NO_ID && counter != id && counter != metrics[chosen].counter)
            buffer_printf(&others, "%s%s", others.len ? ", " : "",
                          run_string(run, metrics[id].name).ptr);
    }
    if (others.len)
        warnings_add(warnings, WARNING_NOTE,
                     "using the event %s and leaving out %s; --metric chooses another",
                     run_string(run, metrics[chosen].name).ptr, buffer_c_str(&others));
}

char *load_explain_emptiness(const struct run *run, const struct view *view, uint32_t zero_metric)
{
    if (zero_metric != NO_ID)
        return memory_printf("every value of %s is zero%s",
                             run_string(run, run->samples.metrics.items[zero_metric].name).ptr,
                             run->samples.metrics.len > 1 ? "; try another --metric" : "");
    if (!run->samples.stacks.len)
        return memory_printf("none is in the range of --time, which counts from the start of the "
                             "run; 'scorch info' gives its length");
    VEC_EACH (filter, &view->labels)
        if (!run_has_label_key(run, filter->key))
            return memory_printf("there is no label '%.*s'; 'scorch info' lists the labels",
                                 STR_ARGS(filter->key));
    return memory_printf("none passes the filters; loosen --focus, --ignore, --show-from or "
                         "--label ('scorch top' lists the names)");
}

struct error *load_nothing_left_error(const struct path_list *paths, const char *why)
{
    return error_new(ERROR_BAD_INPUT, "%s%s: no samples are left: %s", paths_name(paths, 0),
                     paths->list.len > 1 ? " and the rest" : "", why);
}

struct error *vector_loader_take(struct vector_loader *loader, struct run *run,
                                 struct warnings *warnings)
{
    const struct load_options *options = loader->options;
    if (loader->model.metric || !loader->vector.entries.len)
        vector_deinit(&loader->vector);
    else
        loader->model = loader->vector;
    loader->vector = (struct vector){0};
    if (!run->samples.stacks.len && !run->samples.out_of_range)
        return NULL;

    uint32_t metric;
    TRY(run_choose_metric(run, options->metric, &loader->model, &metric));
    if (!loader->model.metric)
        note_other_events(run, options->metric, metric, warnings);
    CLEANUP(projection_deinit) struct projection projection = {0};
    TRY(project_run(run, &options->view, loader->space, warnings, &projection));
    TRY(projection_add_to(&projection, run, metric, NO_ID, &loader->vector));
    if (!loader->vector.entries.len) {
        free(loader->why_empty);
        loader->why_empty =
            load_explain_emptiness(run, &options->view, projection.rows.len ? metric : NO_ID);
    }
    return NULL;
}

void vector_loader_deinit(struct vector_loader *loader)
{
    vector_deinit(&loader->vector);
    vector_deinit(&loader->model);
    free(loader->why_empty);
}

static struct error *add_run(void *context, struct run *run, struct warnings *warnings)
{
    struct summing *summing = context;
    const struct load_options *options = summing->options;
    struct profile *profile = summing->profile;
    uint32_t metric;
    TRY(run_choose_metric(run, options->metric, &profile->vector, &metric));
    note_other_events(run, options->metric, metric, warnings);

    if (options->inspect_first && !summing->run_count)
        options->inspect_first(run, options, metric, warnings);

    CLEANUP(projection_deinit) struct projection projection = {0};
    TRY(project_run(run, &options->view, &profile->space, warnings, &projection));
    uint32_t before = options->metric ? NO_ID : run_find_metric(run, STR("before"));
    profile->has_before = before != NO_ID && (profile->has_before || !summing->run_count);
    summing->run_count++;
    if (profile->has_before)
        TRY(projection_add_to(&projection, run, before, metric, &profile->before));
    TRY(projection_add_to(&projection, run, metric, before, &profile->vector));
    if (!profile->vector.entries.len && !summing->why_empty)
        summing->why_empty =
            load_explain_emptiness(run, &options->view, projection.rows.len ? metric : NO_ID);
    return NULL;
}

struct error *load_profile_from(struct invocation *invocation, const struct load_options *options,
                                const struct path_list *paths, struct profile *profile)
{
    CLEANUP(str_list_deinit) str_list keys = {0};
    struct run_needs needs = view_needs(&options->view, &keys);

    space_init(&profile->space);
    profile->vector.is_chart = profile->before.is_chart = options->view.is_chart;
    struct summing summing = {options, profile};
    struct error *err = load_runs(invocation, options, paths, &needs, add_run, &summing);
    AUTO_FREE char *why_empty = summing.why_empty;
    if (!err && !profile->vector.entries.len)
        return load_nothing_left_error(paths, why_empty);
    return err;
}

struct error *load_profile(struct invocation *invocation, const struct load_options *options,
                           struct profile *profile)
{
    CLEANUP(paths_deinit) struct path_list paths = {0};
    TRY(paths_expand(&paths, &invocation->arguments.inputs, options->format,
                     &invocation->warnings));
    return load_profile_from(invocation, options, &paths, profile);
}

void profile_deinit(struct profile *profile)
{
    space_deinit(&profile->space);
    vector_deinit(&profile->vector);
    vector_deinit(&profile->before);
}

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
