#include "load/loader.h"

#include "base/memory.h"
#include "base/pipeline.h"
#include "base/setting.h"
#include "io/file.h"
#include "load/overwrite.h"
#include "profile/expansion.h"
#include "profile/scores.h"
#include "query/select.h"
#include "store/store.h"
#include "views/contention.h"
#include "views/health.h"

void loader_init(struct loader *loader, const struct load_options *options, struct context *context)
{
    *loader = (struct loader){.options = options, .context = context};
    if (options->lists_contention)
        contention_add_needs(&loader->label_keys);
    loader->needs = view_needs(&options->view, &loader->label_keys);
}

void loader_deinit(struct loader *loader)
{
    str_list_deinit(&loader->label_keys);
    VEC_EACH (reason, &loader->drop_reasons)
        free(*reason);
    VEC_FREE(&loader->drop_reasons);
    vector_deinit(&loader->model);
}

static struct error *check_has_samples(const struct profile *profile,
                                       const struct load_options *options)
{
    if (profile_had_samples(profile) ||
        (options->accepts_wall_time_alone &&
         (profile_find_metadata(profile, STR(META_WALL_TIME)) || profile_has_scores(profile))) ||
        (options->accepts_system_alone && profile->system.was_recorded))
        return NULL;
    // A caller that only describes a recording can do that for one that caught nothing.
    if (options->accepts_system_alone && options->shows_health && profile->is_complete &&
        !strcmp(profile->format, "scorch"))
        return NULL;
    if (profile->system.was_recorded && !profile->samples.metrics.len)
        return error_new(
            "no samples: only system metrics were recorded; 'scorch system' shows them");
    if (!profile->is_complete)
        return error_new("no samples: it is cut short or damaged before the first");
    if (profile->needs.time.is_set)
        return error_new("no sample has a time, so %s can't apply", setting_name(SETTING_TIME));
    const char *advice = format_named(profile->format)->if_empty;
    if (profile->system.was_recorded)
        advice = "the program may have hardly run; 'scorch system' shows what the machine did";
    return error_new("no samples%s%s", advice ? "; " : "", advice ? advice : "");
}

static bool has_values(const struct metric *metric)
{
    return !value_is_zero(metric->magnitude, metric->is_float);
}

// Gives the last, as pprof puts the weightier ones there; or NO_ID.
static uint32_t find_metric_with_values(const struct profile *profile)
{
    for (uint32_t id = (uint32_t)profile->samples.metrics.len; id--;)
        if (has_values(&profile->samples.metrics.items[id]))
            return id;
    return NO_ID;
}

static void avoid_zero_metric(struct profile *profile, struct warnings *warnings)
{
    struct sample_table *samples = &profile->samples;
    const struct metric *metrics = samples->metrics.items;
    uint32_t other = find_metric_with_values(profile);
    if (other == NO_ID || has_values(&metrics[samples->default_metric]) ||
        samples->before_metric != NO_ID || samples->out_of_range)
        return;
    warnings_add(warnings, WARNING_NOTE,
                 "every value of %s is zero, so using %s; %s chooses another",
                 profile_string(profile, metrics[samples->default_metric].name).ptr,
                 profile_string(profile, metrics[other].name).ptr, setting_name(SETTING_METRIC));
    samples->default_metric = other;
}

// Whether the time range starts within a command's recording, which has CPU time alone.
static bool is_pause_in_recording(const struct profile *profile)
{
    const struct metadata_entry *length = profile_find_metadata(profile, STR(META_WALL_TIME));
    return length && profile->needs.time.from_ns < length->number &&
           profile_find_metric(profile, STR("wall")) == NO_ID;
}

static char *explain_drop(const struct profile *profile, const struct view *view,
                          uint32_t zero_metric)
{
    if (zero_metric != NO_ID) {
        const struct metric *metrics = profile->samples.metrics.items;
        const char *name = profile_string(profile, metrics[zero_metric].name).ptr;
        uint32_t other = find_metric_with_values(profile);
        if (other == NO_ID || other == zero_metric)
            return memory_printf("every value of %s is zero", name);
        return memory_printf("every value of %s is zero; try another %s, such as %s", name,
                             setting_name(SETTING_METRIC),
                             profile_string(profile, metrics[other].name).ptr);
    }
    if (!profile->samples.stacks.len && is_pause_in_recording(profile))
        return memory_printf("nothing ran in the range of %s; to see waiting too, record with %s",
                             setting_name(SETTING_TIME), setting_name(SETTING_WALL));
    if (!profile->samples.stacks.len)
        return memory_printf("none is in the range of %s, which counts from the start of the "
                             "run; 'scorch info' gives its length",
                             setting_name(SETTING_TIME));
    VEC_EACH (filter, &view->labels)
        if (!profile_has_label_key(profile, filter->key))
            return memory_printf("there is no label '%.*s'; 'scorch info' lists the labels",
                                 STR_ARGS(filter->key));
    return memory_printf(
        "none passes the filters; loosen %s, %s, %s or %s ('scorch top' lists the names)",
        setting_name(SETTING_FOCUS), setting_name(SETTING_IGNORE), setting_name(SETTING_SHOW_FROM),
        setting_name(SETTING_LABEL));
}

void loader_note_dropped(struct loader *loader, const struct profile *profile, uint32_t zero_metric)
{
    VEC_PUSH(&loader->drop_reasons, explain_drop(profile, &loader->options->view, zero_metric));
}

struct error *loader_check_samples_left(const struct loader *loader)
{
    if (!loader->drop_reasons.len || loader->drop_reasons.len < loader->sources_with_samples)
        return NULL;
    return error_as(ERROR_NO_SAMPLES, error_new("%s%s: no samples are left: %s", loader->first_name,
                                                loader->source_count > 1 ? " and the rest" : "",
                                                loader->drop_reasons.items[0]));
}

// Where stacks share their callers, a small file can hold more frames than there is time to visit.
static struct error *check_stack_expansion(const struct profile *profile,
                                           const struct load_options *options)
{
    enum { FEW_LABEL_SETS = 255 }; // each may get a copy of the tree
    bool is_written_out = format_named(profile->format)->lists_stacks;
    bool stays_shared = !options->lists_stacks && view_keeps_stacks_whole(&options->view) &&
                        intern_count(&profile->labels.sets) <= FEW_LABEL_SETS;
    if (is_written_out || stays_shared)
        return NULL;
    struct expansion size = profile_stack_expansion(profile);
    return error_at("its stacks, written out one by one",
                    limits_check_unpacked(profile->limits, size.shared, size.written_out));
}

// The program's scripts and source files must not be written over either.
static struct error *check_code_is_not_output(const struct profile *profile,
                                              const struct stat *output)
{
    AUTO_FREE bool *is_checked = NEW(bool, intern_count(&profile->strings));
    VEC_EACH (location, &profile->code.locations) {
        struct frame_list frames = profile_frames(profile, location->frames);
        for (size_t i = 0; i < frames.len; i++) {
            uint32_t file = frames.items[i].file;
            const char *path = profile_string(profile, file).ptr;
            if (file && !is_checked[file] && path_leads_to(path, output))
                return overwrite_refusal(path, "the profiled code");
            is_checked[file] = true;
        }
    }
    return NULL;
}

// The state of one call of loader_read.
struct batch {
    struct loader *loader;
    const struct source_list *sources;
    profile_consumer *consume;
    void *arg;
    struct worker {
        struct profile profile;
        struct context context;
    } * workers;
    struct health health;
};

static struct error *read_source(void *arg, struct pipeline_job job)
{
    struct batch *batch = arg;
    const struct load_options *options = batch->loader->options;
    const struct source *source = batch->sources->list.items[job.number];
    struct worker *worker = &batch->workers[job.worker];
    profile_init(&worker->profile, &batch->loader->needs);
    const struct format *format = source_is_stored(source) ? NULL : options->format;
    TRY(format_read(source, format, &options->read, &worker->profile, &worker->context));
    TRY(error_at(source->name,
                 error_as(ERROR_NO_SAMPLES, check_has_samples(&worker->profile, options))));
    if (batch->sources->has_output && batch->sources->output.st_size)
        TRY(check_code_is_not_output(&worker->profile, &batch->sources->output));
    return error_at(source->name, check_stack_expansion(&worker->profile, options));
}

static struct error *consume_source(void *arg, struct pipeline_job job)
{
    struct batch *batch = arg;
    struct loader *loader = batch->loader;
    struct profile *profile = &batch->workers[job.worker].profile;
    struct context *context = &batch->workers[job.worker].context;
    const char *name = batch->sources->list.items[job.number]->name;
    CLEANUP(pipeline_leave_subject) const char *outer = pipeline_enter_subject(name);
    (void)outer;
    context_join(loader->context, NULL, context); // the reader's warnings have the name already
    if (!loader->source_count++)
        loader->first_name = name;
    loader->sources_with_samples += profile_had_samples(profile);
    if (!loader->options->shows_health && !format_named(profile->format)->reports_health)
        health_add(&batch->health, profile);
    if (loader->avoids_zero_metric && !loader->options->metric && batch->sources->list.len == 1)
        avoid_zero_metric(profile, &context->warnings);
    if (loader->options->shelf)
        shelf_add_profile(loader->options->shelf, profile);
    struct error *err = batch->consume(loader, batch->arg, profile, &context->warnings);
    context_join(loader->context, name, context);
    profile_deinit(profile);
    return error_at(name, err);
}

// Returns 0 if the size of any source is unknown.
static uint64_t total_size(const struct source_list *sources)
{
    uint64_t total = 0;
    VEC_EACH (source, &sources->list) {
        struct stat status;
        if (!source_stat(*source, &status))
            return 0;
        total += (uint64_t)status.st_size;
    }
    return total;
}

struct error *loader_read(struct loader *loader, const struct source_list *sources,
                          profile_consumer *consume, void *arg)
{
    struct context *context = loader->context;
    size_t count = sources->list.len;
    unsigned at_once = (unsigned)MAX(MIN(count, (size_t)context->threads), (size_t)1);
    AUTO_FREE struct worker *workers = NEW(struct worker, at_once);
    for (unsigned i = 0; i < at_once; i++) {
        workers[i].context = context_fork(context);
        workers[i].context.threads /= at_once;
    }
    struct batch batch = {loader, sources, consume, arg, workers};
    struct pipeline pipeline = {
        .arg = &batch, .job_count = count, .work = read_source, .commit = consume_source};
    progress_begin(context->progress, total_size(sources));
    struct error *err = pipeline_run(&pipeline, at_once);
    progress_end(context->progress);

    struct warnings warnings = {0};
    health_sort(&batch.health);
    health_warn(&batch.health, &warnings);
    health_deinit(&batch.health);
    warnings_move(&context->warnings, count == 1 ? sources->list.items[0]->name : NULL, &warnings);
    for (unsigned i = 0; i < at_once; i++) {
        profile_deinit(&workers[i].profile);
        context_deinit(&workers[i].context);
    }
    return err;
}

struct merging {
    struct filter filter;
    struct merger *merger;
};

static struct error *merge_profile(struct loader *loader, void *arg, struct profile *profile,
                                   struct warnings *warnings)
{
    struct merging *merging = arg;
    const struct filter *filter = &merging->filter;
    struct profile *result = &merging->merger->profile;
    bool is_alone = !merging->merger->sums;
    bool has_samples = profile->samples.stacks.len;
    // A single profile that the filter would leave as it is needn't be copied.
    if (is_alone && (!filter_changes_profile(filter, profile) ||
                     (!has_samples && profile->system.readings.ticks.len))) {
        struct profile empty = *result;
        *result = *profile;
        *profile = empty;
        return NULL;
    }
    if (!profile->samples.metrics.len && profile->system.was_recorded)
        return error_new("no tick of its system metrics is in the range of %s",
                         setting_name(SETTING_TIME));
    TRY(filter_profile(profile, filter, merging->merger, warnings));
    if (is_alone) {
        result->system = profile->system;
        profile->system = (struct system){0};
    } else {
        result->system.was_recorded |= profile->system.was_recorded;
    }
    bool is_zero = has_samples && filter->metric && !view_drops_samples(filter->view);
    if (!result->samples.stacks.len)
        loader_note_dropped(loader, profile,
                            is_zero ? profile_find_metric(profile, str_of(filter->metric)) : NO_ID);
    return NULL;
}

struct error *load_merged(const struct source_list *sources, const struct load_options *options,
                          enum filter_style style, struct merger *merger, struct context *context)
{
    merger_init(merger, sources->list.len > 1);
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, options, context);
    loader.avoids_zero_metric = style == FILTER_NAMED;
    loader.needs = PROFILE_NEEDS_EVERYTHING;
    loader.needs.time = options->view.time;
    if (!options->accepts_system_alone)
        loader.needs.system = (struct system_needs){0};
    struct merging merging = {{&options->view, options->metric, style}, merger};
    TRY(loader_read(&loader, sources, merge_profile, &merging));
    return loader_check_samples_left(&loader);
}
