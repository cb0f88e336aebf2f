// scorch ab: runs commands in turn, records them, and compares.

#include "base/memory.h"
#include "base/number.h"
#include "cli/commands/comparison.h"
#include "cli/diagnostics.h"
#include "cli/options/measures.h"
#include "cli/options/record.h"
#include "cli/options/rounds.h"
#include "cli/options/server.h"
#include "cli/options/store.h"
#include "cli/options/sweep.h"
#include "record/sampling/capabilities.h"
#include "text/secrets.h"

enum { DEFAULT_WARMUPS = 1 };

struct ab_settings {
    struct experiment_plan plan;
    struct record_options record;
    struct verdict_settings comparison;
    struct sweep_options sweep;
    struct run_tags tags;
};

// In `scorch ab ./old input.txt ./new input.txt`, every word would pass for a command.
static struct error *check_quotes(const struct lineup *lineup)
{
    for (size_t i = 0; lineup->count > SIDE_COUNT && i < lineup->count; i++) {
        CLEANUP(shell_command_deinit) struct shell_command command = {0};
        shell_command_parse(&command, lineup->texts[i]);
        if (shell_command_needs_shell(&command) || !child_check_program(command.words.items[0]))
            continue;
        AUTO_FREE char *shown = secrets_masked(command.words.items[0]);
        return error_new("'%s' is not a program that can be run; give commands each in quotes, as "
                         "in: scorch ab './old input' './new input'",
                         shown);
    }
    return NULL;
}

// The commands that run beside the measured ones have files to lose too.
static struct error *check_helpers(const struct runner_options *runner,
                                   const struct invocation *invocation)
{
    const char *texts[] = {runner->prepare ?: "", runner->server.load ?: "",
                           runner->server.ready ?: "", NULL};
    return verdicts_check_output(invocation, 0, (char *const *)texts);
}

// Finds mistakes on the command line before any time is spent on runs.
static struct error *check_settings(const struct ab_settings *settings, const struct lineup *lineup)
{
    if (lineup->count < SIDE_COUNT)
        return error_new("two commands are needed, each in quotes, as in: scorch ab "
                         "'./old input' './new input'");
    for (size_t i = 0; i < lineup->count; i++)
        if (!str_trim(str_of(lineup->texts[i])).len)
            return error_new("the %s command is empty", lineup->names[i]);
    if (!settings->plan.runner.prepare && !settings->plan.runner.profiler) // which may supply them
        TRY(check_quotes(lineup));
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
static void choose_recorder(struct ab_settings *settings, struct warnings *warnings)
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

// An interrupt is no error once there is a round to compare.
static struct error *run_rounds(struct experiment *experiment, struct warnings *warnings)
{
    struct error *err = experiment_run(experiment);
    if (experiment->plan->on_step)
        diagnostics_erase_progress();
    if (error_is(err, ERROR_COMMAND_FAILED)) {
        CLEANUP(buffer_deinit) struct buffer output = {0};
        bool is_cut = runner_read_output(&experiment->runner, &output);
        diagnostics_quote_output(buffer_str(&output), is_cut);
    }
    if (!err)
        rounds_advise(experiment, warnings);
    if (!error_is(err, ERROR_INTERRUPTED))
        return err;
    error_free(err);
    unsigned done = experiment->rounds_done;
    const char *kind = experiment->variants.len == SIDE_COUNT ? "pair" : "round";
    if (!done)
        return error_new("interrupted before the first %s of runs was done", kind);
    if (experiment->plan->rounds)
        warnings_add(warnings, WARNING_LOSS, "interrupted: comparing %u %s%s of the %u asked for",
                     experiment->counted_rounds, kind, number_plural(experiment->counted_rounds),
                     experiment->plan->rounds);
    else
        warnings_add(warnings, WARNING_LOSS, "interrupted: comparing the %u %s%s so far", done,
                     kind, number_plural(done));
    return NULL;
}

static struct error *ab_run(void *untyped, struct invocation *invocation)
{
    struct ab_settings *settings = untyped;
    struct verdict_settings *comparison = &settings->comparison;
    struct warnings *warnings = &invocation->context.warnings;
    CLEANUP(lineup_deinit) struct lineup lineup = {0};
    TRY(sweep_spell_out(&settings->sweep, &invocation->arguments.inputs, &settings->plan.runner,
                        &lineup));
    settings->plan.runner.lineup = &lineup;
    TRY(check_settings(settings, &lineup));
    TRY(rounds_options_apply(&settings->plan, &settings->record, comparison));
    choose_recorder(settings, warnings);
    VEC_EACH (limit, &comparison->verdict.limits.named)
        VEC_PUSH(&settings->plan.runner.measures.limited, limit->name);
    settings->record.omits_source = comparison->report.omits_source;
    settings->plan.on_step = invocation->common.is_quiet ? NULL : rounds_show_step;
    settings->plan.runner.format = comparison->load.format;
    comparison->load.format = NULL; // every run is stored as .scorch

    CLEANUP(experiment_close) struct experiment experiment = {0};
    TRY(experiment_open(&experiment, &settings->plan, &invocation->context));
    struct record_request request = {.options = &settings->record,
                                     .symbols = comparison->load.read.symbols};
    TRY(experiment_add_commands(&experiment, lineup.texts, lineup.names, lineup.count, request));
    for (size_t i = 0; i < lineup.count; i++) // the output may be in the folder of --keep
        TRY(verdicts_check_output(invocation, i, experiment.variants.items[i].command.words.items));
    TRY(check_helpers(&settings->plan.runner, invocation));
    TRY(store_try_first(invocation, &settings->tags));
    TRY(invocation_report(invocation));
    TRY(run_rounds(&experiment, warnings));

    if (experiment.was_cut_short && !settings->plan.runner.measures.list.len &&
        !comparison->verdict.compare.is_normalized)
        warnings_add(warnings, WARNING_DOUBT,
                     "--duration ended runs before their work was done, so totals can't say which "
                     "command is slower; --normalize compares shares");
    struct source_list runs[MAX_VARIANTS];
    for (size_t i = 0; i < lineup.count; i++)
        runs[i] = experiment.variants.items[i].runs;
    TRY(verdicts_deliver(comparison, runs, lineup.labels, lineup.count, invocation));
    return store_experiment(invocation, &experiment, &settings->tags);
}

static void ab_init(void *untyped)
{
    struct ab_settings *settings = untyped;
    settings->plan.warmups = DEFAULT_WARMUPS;
    settings->plan.runner.captures_output = true;
}

#define FIELD(name) offsetof(struct ab_settings, name)

static const struct option_spec own_options[] = {
    {"keep", "DIR", option_set_path, FIELD(plan.folder),
     "keep the recordings in DIR/base, DIR/new, DIR/new2 and so on"},
    {0},
};

static const struct option_group own_group = {"Options", own_options, ab_init};

const struct command command_ab = {
    .name = "ab",
    .summary = "run commands in turn: is the new one slower, and where?",
    .usage = "[OPTION...] 'BASE COMMAND' 'NEW COMMAND'...",
    .description =
        "Warms each command up once, records pairs of runs in random order until the answer is "
        "clear, and says whether "
        "the second command is slower or faster than the first, and in which functions. The "
        "commands are read as by a shell; their output is shown only if they fail. Ctrl-C reports "
        "on the pairs so far. With -o FILE.svg it also draws a flame graph of the changes, "
        "and with -o FILE.html it writes a report. More commands are each compared with the first, "
        "and ranked.",
    .examples = "scorch ab './old input.txt' './new input.txt'\n"
                "scorch ab --wall --runs 20 --keep runs -o changes.svg ./old ./new\n"
                "scorch ab --markdown --fail-above 2 main/bench branch/bench\n"
                "scorch ab -L level 1,6,9 'gzip -{level} -c input.txt'\n"
                "scorch ab --ready ./ping --load ./client ./old-server ./new-server\n"
                "scorch ab --profiler 'austin -o {out} {cmd}' 'python3 old.py' 'python3 new.py'\n",
    .usual_options = "rev,build,keep,runs,prepare,precision,max-time,duet,load,measure,parameter-"
                     "list,wall,alloc,locks,fail-above,json,markdown,output",
    .settings_size = sizeof(struct ab_settings),
    .options = (const struct option_use[]){{&own_group, 0},
                                           {&tag_option_group, FIELD(tags)},
                                           {&repeat_option_group, FIELD(plan)},
                                           {&rounds_option_group, FIELD(plan)},
                                           {&server_option_group, FIELD(plan.runner.server)},
                                           {&measure_option_group, FIELD(plan.runner.measures)},
                                           {&sweep_option_group, FIELD(sweep)},
                                           {&record_option_group, FIELD(record)},
                                           VERDICT_OPTION_USES(FIELD(comparison)),
                                           {0}},
    .run = ab_run,
};
