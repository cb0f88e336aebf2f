#include "cli/load.h"

#include <sys/stat.h>

#include "base/memory.h"
#include "base/pipeline.h"
#include "cli/progress_meter.h"
#include "profile/expansion.h"
#include "query/select.h"
#include "views/health.h"

struct slot {
    struct profile profile;
    struct context context;
};

struct loading {
    struct invocation *invocation;
    const struct load_options *options;
    const struct path_list *paths;
    const struct profile_needs *needs;
    profile_user *use;
    void *arg;
    struct slot *slots; // by worker
    struct health health;
};

static struct error *check_has_samples(const struct profile *profile,
                                       const struct load_options *options)
{
    if (options->accepts_wall_time_alone && profile_find_metadata(profile, STR(META_WALL_TIME)))
        return NULL;
    const struct sample_table *samples = &profile->samples;
    if (samples->stacks.len || samples->out_of_range ||
        (options->accepts_system_alone && profile->system.was_recorded))
        return NULL;
    if (profile->system.was_recorded && !samples->metrics.len)
        return error_new(
            "no samples: only system metrics were recorded; 'scorch system' shows them");
    if (!profile->is_complete)
        return error_new("no samples: it is cut short or damaged before the first");
    if (profile->needs.time.is_set)
        return error_new("no sample has a time, so --time can't apply");
    const char *advice = format_named(profile->format)->if_empty;
    if (profile->system.was_recorded)
        advice = "the program may have hardly run; 'scorch system' shows what the machine did";
    return error_new("no samples%s%s", advice ? "; " : "", advice ? advice : "");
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

static struct error *read_input(void *arg, struct pipeline_job job)
{
    struct loading *loading = arg;
    struct slot *slot = &loading->slots[job.worker];
    struct source source = source_of_path(loading->paths->list.items[job.number]);
    profile_init(&slot->profile, loading->needs);
    TRY(format_read(&source, loading->options->format, &loading->options->read, &slot->profile,
                    &slot->context));
    const char *name = paths_name(loading->paths, job.number);
    TRY(error_at(name, check_has_samples(&slot->profile, loading->options)));
    return error_at(name, check_stack_expansion(&slot->profile, loading->options));
}

static struct error *use_input(void *arg, struct pipeline_job job)
{
    struct loading *loading = arg;
    struct slot *slot = &loading->slots[job.worker];
    struct warnings *warnings = &loading->invocation->context.warnings;
    const char *name = paths_name(loading->paths, job.number);
    warnings_move(warnings, NULL, &slot->context.warnings);
    // Text was named by another tool, and its reader tells of what that lost.
    if (!loading->options->shows_health && !format_named(slot->profile.format)->reports_health)
        health_add(&loading->health, &slot->profile);
    struct error *err = loading->use(loading->arg, &slot->profile, &slot->context.warnings);
    warnings_move(warnings, name, &slot->context.warnings);
    profile_deinit(&slot->profile);
    return error_at(name, err);
}

static void warn_of_health(struct loading *loading)
{
    struct warnings own = {0};
    health_sort(&loading->health);
    health_warn(&loading->health, &own);
    health_deinit(&loading->health);
    const struct path_list *paths = loading->paths;
    warnings_move(&loading->invocation->context.warnings,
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

struct error *load_profiles(struct invocation *invocation, const struct load_options *options,
                            const struct path_list *paths, const struct profile_needs *needs,
                            profile_user *use, void *arg)
{
    CLEANUP(progress_meter_stop) struct progress_meter meter = {0};
    meter.progress.total_bytes = total_size(paths);
    if (!invocation->common.is_quiet)
        progress_meter_start(&meter);

    unsigned threads = invocation->context.threads;
    unsigned at_once = (unsigned)MAX(MIN(paths->list.len, (size_t)threads), (size_t)1);
    AUTO_FREE struct slot *slots = NEW(struct slot, at_once);
    struct loading loading = {invocation, options, paths, needs, use, arg, slots};
    for (unsigned i = 0; i < at_once; i++) {
        slots[i].context = context_fork(&invocation->context);
        slots[i].context.threads = threads / at_once;
        slots[i].context.progress = &meter.progress;
    }
    struct pipeline pipeline = {
        .arg = &loading, .job_count = paths->list.len, .work = read_input, .commit = use_input};
    struct error *err = pipeline_run(&pipeline, at_once);
    warn_of_health(&loading);
    for (unsigned i = 0; i < at_once; i++) {
        profile_deinit(&slots[i].profile);
        context_deinit(&slots[i].context);
    }
    return err;
}

char *load_explain_emptiness(const struct profile *profile, const struct view *view,
                             uint32_t zero_metric)
{
    if (zero_metric != NO_ID)
        return memory_printf(
            "every value of %s is zero%s",
            profile_string(profile, profile->samples.metrics.items[zero_metric].name).ptr,
            profile->samples.metrics.len > 1 ? "; try another --metric" : "");
    if (!profile->samples.stacks.len)
        return memory_printf("none is in the range of --time, which counts from the start of the "
                             "run; 'scorch info' gives its length");
    VEC_EACH (filter, &view->labels)
        if (!profile_has_label_key(profile, filter->key))
            return memory_printf("there is no label '%.*s'; 'scorch info' lists the labels",
                                 STR_ARGS(filter->key));
    return memory_printf("none passes the filters; loosen --focus, --ignore, --show-from or "
                         "--label ('scorch top' lists the names)");
}

struct error *load_nothing_left_error(const struct path_list *paths, const char *why)
{
    return error_new("%s%s: no samples are left: %s", paths_name(paths, 0),
                     paths->list.len > 1 ? " and the rest" : "", why);
}
