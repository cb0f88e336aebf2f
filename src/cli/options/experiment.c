#include "cli/options/experiment.h"

#include "cli/diagnostics.h"
#include "record/sampling/capabilities.h"

enum { DEFAULT_WARMUPS = 1 };

static void build_options_deinit(void *settings)
{
    VEC_FREE(&((struct build_options *)settings)->copies);
}

static struct error *add_copy(const struct option_spec *spec, void *field, const char *text)
{
    VEC_PUSH(&((struct build_options *)field)->copies, text);
    return NULL;
}

static const struct option_spec build_options[] = {
    {"build", "COMMAND", option_set_text, offsetof(struct build_options, command),
     "build each revision with this shell command"},
    {"copy", "PATH", add_copy, 0,
     "give each checkout the working tree's file or folder; may be repeated"},
    {0},
};

const struct option_group build_option_group = {NULL, build_options, NULL, build_options_deinit};

void experiment_settings_init(struct experiment_settings *settings)
{
    settings->plan.warmups = DEFAULT_WARMUPS;
    settings->plan.runner.captures_output = true;
}

static struct error *check_settings(const struct experiment_settings *settings)
{
    if (settings->comparison.verdict.has_gate && settings->plan.rounds &&
        settings->plan.rounds * SIDE_COUNT < MIN_RUNS)
        return error_new("--fail-above needs --runs 3 or more to decide");
    if (settings->comparison.load.format && !settings->plan.runner.profiler)
        return error_new("--format is for the files of a --profiler");
    TRY(server_options_check(&settings->plan));
    TRY(measure_options_check(&settings->plan.runner.measures));
    TRY(record_options_check(&settings->record));
    TRY(verdict_settings_check(&settings->comparison));
    return profiler_options_check(&settings->plan, &settings->record);
}

// A user who may not sample can still learn which command is slower, from the times alone.
static void choose_recorder(struct experiment_settings *settings, struct warnings *warnings)
{
    if (settings->plan.runner.profiler) {
        warnings_add(warnings, WARNING_NOTE,
                     "wall time, CPU time and peak memory include the profiler's own");
        return;
    }
    int refusal = capability_try(CAN_SAMPLE);
    if (!refusal || !(record_options_choice(&settings->record) & COLLECT_STACKS))
        return;
    settings->record.skipped |= COLLECT_STACKS;
    AUTO_FREE char *remedy = capability_remedy(CAN_SAMPLE, refusal);
    warnings_add(warnings, WARNING_LOSS,
                 "this user may not record stacks, so runs are only timed; to see where a change "
                 "is: %s",
                 remedy);
}

static void show_build(const char *what, int64_t time_left_ns)
{
    AUTO_FREE char *step = memory_printf("building %s", what);
    diagnostics_show_step(step, time_left_ns);
}

struct error *experiment_settings_apply(struct experiment_settings *settings,
                                        struct invocation *invocation)
{
    struct verdict_settings *comparison = &settings->comparison;
    struct warnings *warnings = &invocation->context.warnings;
    TRY(check_settings(settings));
    TRY(rounds_options_apply(&settings->plan, &settings->record, comparison));
    choose_recorder(settings, warnings);
    VEC_EACH (limit, &comparison->verdict.limits.named)
        if (!settings->record.records_allocations ||
            heap_metric_named(limit->name) == HEAP_METRIC_COUNT)
            VEC_PUSH(&settings->plan.runner.measures.limited, limit->name);
    settings->record.omits_source = comparison->report.omits_source;
    settings->plan.on_step = invocation->common.is_quiet ? NULL : rounds_show_step;
    settings->plan.runner.format = comparison->load.format;
    comparison->load.format = NULL; // every run is stored as .scorch
    settings->build.on_build = invocation->common.is_quiet ? NULL : show_build;
    return store_try_first(invocation, &settings->tags);
}

struct record_request experiment_settings_request(const struct experiment_settings *settings)
{
    return (struct record_request){.options = &settings->record,
                                   .symbols = settings->comparison.load.read.symbols};
}
