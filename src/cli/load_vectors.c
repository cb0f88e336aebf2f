#include "cli/load_vectors.h"

#include "base/memory.h"
#include "query/project.h"
#include "query/select.h"

static void note_other_events(const struct profile *profile, const char *asked, uint32_t metric,
                              struct warnings *warnings)
{
    uint32_t chosen = profile->samples.default_metric;
    if (asked ? strcmp(asked, METRIC_SAMPLES) != 0 : metric != chosen)
        return;
    const struct metric *metrics = profile->samples.metrics.items;
    if (metrics[chosen].counter == NO_ID) // it is no event, but a sum such as wall time
        return;
    CLEANUP(buffer_deinit) struct buffer others = {0};
    for (uint32_t id = 0; id < profile->samples.metrics.len; id++) {
        uint32_t counter = metrics[id].counter;
        if (counter != NO_ID && counter != id && counter != metrics[chosen].counter)
            buffer_printf(&others, "%s%s", others.len ? ", " : "",
                          profile_string(profile, metrics[id].name).ptr);
    }
    if (others.len)
        warnings_add(warnings, WARNING_NOTE,
                     "using the event %s and leaving out %s; --metric chooses another",
                     profile_string(profile, metrics[chosen].name).ptr, buffer_c_str(&others));
}

struct error *vector_loader_take(struct vector_loader *loader, struct profile *profile,
                                 struct warnings *warnings)
{
    const struct load_options *options = loader->options;
    if (loader->model.metric || !loader->vector.entries.len)
        vector_deinit(&loader->vector);
    else
        loader->model = loader->vector;
    loader->vector = (struct vector){0};
    if (!profile->samples.stacks.len && !profile->samples.out_of_range)
        return NULL;

    uint32_t metric;
    TRY(profile_choose_metric(profile, options->metric, &loader->model, &metric));
    if (!loader->model.metric)
        note_other_events(profile, options->metric, metric, warnings);
    CLEANUP(projection_deinit) struct projection projection = {0};
    TRY(project_profile_taking_stacks(profile, &options->view, loader->dict, warnings,
                                      &projection));
    TRY(projection_add_to(&projection, profile, metric, NO_ID, &loader->vector));
    if (!loader->vector.entries.len) {
        free(loader->why_empty);
        loader->why_empty =
            load_explain_emptiness(profile, &options->view, projection.rows.len ? metric : NO_ID);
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
    struct aggregate *aggregate;
    size_t run_count;
    char *why_empty; // of the first run that added nothing
};

static struct error *add_run(void *arg, struct profile *profile, struct warnings *warnings)
{
    struct summing *summing = arg;
    const struct load_options *options = summing->options;
    struct aggregate *aggregate = summing->aggregate;
    uint32_t metric;
    TRY(profile_choose_metric(profile, options->metric, &aggregate->vector, &metric));
    note_other_events(profile, options->metric, metric, warnings);

    if (options->inspect_first && !summing->run_count)
        options->inspect_first(profile, options, metric, warnings);

    CLEANUP(projection_deinit) struct projection projection = {0};
    TRY(project_profile_taking_stacks(profile, &options->view, &aggregate->dict, warnings,
                                      &projection));
    uint32_t before = options->metric ? NO_ID : profile->samples.before_metric;
    aggregate->has_before = before != NO_ID && (aggregate->has_before || !summing->run_count);
    summing->run_count++;
    if (aggregate->has_before)
        TRY(projection_add_to(&projection, profile, before, metric, &aggregate->before));
    TRY(projection_add_to(&projection, profile, metric, before, &aggregate->vector));
    if (!aggregate->vector.entries.len && !summing->why_empty)
        summing->why_empty =
            load_explain_emptiness(profile, &options->view, projection.rows.len ? metric : NO_ID);
    return NULL;
}

struct error *load_aggregate_from(struct invocation *invocation, const struct load_options *options,
                                  const struct path_list *paths, struct aggregate *aggregate)
{
    CLEANUP(str_list_deinit) str_list keys = {0};
    struct profile_needs needs = view_needs(&options->view, &keys);

    stack_dict_init(&aggregate->dict);
    aggregate->vector.is_chart = aggregate->before.is_chart = options->view.is_chart;
    struct summing summing = {options, aggregate};
    struct error *err = load_profiles(invocation, options, paths, &needs, add_run, &summing);
    AUTO_FREE char *why_empty = summing.why_empty;
    if (!err && !aggregate->vector.entries.len)
        return load_nothing_left_error(paths, why_empty);
    return err;
}

struct error *load_aggregate(struct invocation *invocation, const struct load_options *options,
                             struct aggregate *aggregate)
{
    CLEANUP(paths_deinit) struct path_list paths = {0};
    TRY(paths_expand(&paths, &invocation->arguments.inputs, options->format,
                     &invocation->context.warnings));
    return load_aggregate_from(invocation, options, &paths, aggregate);
}

void aggregate_deinit(struct aggregate *aggregate)
{
    stack_dict_deinit(&aggregate->dict);
    vector_deinit(&aggregate->vector);
    vector_deinit(&aggregate->before);
}
