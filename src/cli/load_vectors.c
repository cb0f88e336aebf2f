#include "cli/load_vectors.h"

#include "analysis/project.h"
#include "analysis/select.h"
#include "base/memory.h"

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

struct summing {
    const struct load_options *options;
    struct profile *profile;
    size_t run_count;
    char *why_empty; // of the first run that added nothing
};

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
