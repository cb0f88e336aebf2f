#include "history/history.h"

#include "compare/measures.h"
#include "history/functions.h"

// Those of functions' shares are too many, and too small, to be worth telling.
static void gather_spikes(struct benchmark_history *benchmark)
{
    const struct history_series *series = benchmark->series;
    AUTO_FREE bool *is_spike = NEW(bool, series->points.len);
    VEC_EACH (quantity, &series->quantities)
        VEC_EACH (point, &quantity->course.spikes)
            is_spike[*point] |= quantity->kind != QUANTITY_FUNCTION;
    VEC_EACH (event, &benchmark->events)
        is_spike[event->point] &= event->is_creep;
    for (uint32_t point = 0; point < series->points.len; point++)
        if (is_spike[point])
            VEC_PUSH(&benchmark->spikes, point);
}

struct error *commit_history_make(struct commit_history *history, struct store *store,
                                  const struct store_query *query,
                                  const struct history_options *options, struct context *context)
{
    TRY(store_list(store, query, &history->runs));
    context->denied_access |= store_denied_access(store);
    if (!history->runs.list.len)
        return error_new("%s: %s", store_name(store),
                         store_query_is_empty(query) ? "there are no runs" : "no run matches");
    TRY(error_at(store_name(store), series_list_arrange(&history->series, &history->runs,
                                                        options->follows_cpu, &context->warnings)));
    TRY(series_list_add_functions(&history->series, store, &history->runs,
                                  &history->function_names));

    struct explainer explainer = {options->load, options->alpha, options->consumer, 0, context};
    VEC_EACH (series, &history->series) {
        VEC_PUSH(&history->benchmarks, {series});
        history_event_list *events = &VEC_LAST(&history->benchmarks).events;
        TRY(series_find_events(series, options->alpha, context->threads, events));
        explainer.event_count += events->len;
    }
    VEC_EACH (benchmark, &history->benchmarks) {
        TRY(series_explain(benchmark->series, &benchmark->events, &benchmark->refactorings,
                           &explainer));
        gather_spikes(benchmark);
        if (options->has_gate)
            TRY(series_find_length(benchmark->series, &explainer));
    }
    return NULL;
}

void commit_history_mask_commands(struct commit_history *history)
{
    VEC_EACH (series, &history->series) {
        VEC(struct str *) names = {0};
        VEC_EACH (quantity, &series->quantities)
            if (quantity->about.is_command)
                VEC_PUSH(&names, &quantity->about.name);
        command_names_mask(names.items, names.len, &history->runs.arena);
        VEC_FREE(&names);
    }
}

void commit_history_deinit(struct commit_history *history)
{
    VEC_EACH (benchmark, &history->benchmarks) {
        history_event_list_deinit(&benchmark->events);
        VEC_FREE(&benchmark->spikes);
        VEC_FREE(&benchmark->refactorings);
    }
    VEC_FREE(&history->benchmarks);
    series_list_deinit(&history->series);
    intern_deinit(&history->function_names);
    stored_runs_deinit(&history->runs);
}
