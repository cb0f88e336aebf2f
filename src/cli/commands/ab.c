// scorch ab: runs commands in turn, records them, and compares.

#include "base/memory.h"
#include "base/number.h"
#include "cli/commands/comparison.h"
#include "cli/diagnostics.h"
#include "cli/options/experiment.h"
#include "cli/options/sweep.h"
#include "experiment/sweep_point.h"
#include "io/temp_dir.h"
#include "text/secrets.h"

struct ab_settings {
    struct experiment_settings experiment;
    struct sweep_options sweep;
    word_list revisions;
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

static struct error *line_up_commands(struct ab_settings *settings, const word_list *texts,
                                      struct lineup *lineup)
{
    const struct runner_options *runner = &settings->experiment.plan.runner;
    const struct build_options *build = &settings->experiment.build;
    if (build->command || build->copies.len)
        return error_new("%s is for the checkouts of --rev, as in: scorch ab --rev main --build "
                         "make ./bench",
                         build->command ? "--build" : "--copy");
    TRY(sweep_spell_out(&settings->sweep, texts, runner, lineup));
    if (lineup->count < SIDE_COUNT)
        return error_new("two commands are needed, each in quotes, as in: scorch ab "
                         "'./old input' './new input'");
    for (size_t i = 0; i < lineup->count; i++)
        if (!str_trim(str_of(lineup->texts[i])).len)
            return error_new("the %s command is empty", lineup->names[i]);
    return runner->prepare || runner->profiler ? NULL
                                               : check_quotes(lineup); // they may supply them
}

// The sides of --rev. A sweep has a variant for each side in turn. A zeroed struct has none.
struct revisions {
    struct workshop workshop;
    size_t count, sides; // the working tree may follow as one more side
    struct commit_id commits[MAX_VARIANTS];
    const char *const *names;
    char *labels[MAX_VARIANTS];
};

static void revisions_close(struct revisions *revisions)
{
    workshop_close(&revisions->workshop);
    for (size_t i = 0; i < COUNT_OF(revisions->labels); i++)
        free(revisions->labels[i]);
}

static struct error *spell_out_revisions(struct ab_settings *settings, const word_list *texts,
                                         size_t sides, struct lineup *lineup)
{
    if (texts->len != 1 || !str_trim(str_of(texts->items[0])).len)
        return error_new("--rev needs one command, in quotes, as in: scorch ab --rev main --build "
                         "make './bench input'");
    if (sides > MAX_VARIANTS)
        return error_new("at most %d revisions can be compared", MAX_VARIANTS);
    const char *copies[MAX_VARIANTS];
    for (size_t i = 0; i < sides; i++)
        copies[i] = texts->items[0];
    TRY(sweep_spell_out(&settings->sweep, &(word_list){copies, sides},
                        &settings->experiment.plan.runner, lineup));
    const char *build = settings->experiment.build.command;
    AUTO_FREE char *filled = lineup_fill(lineup, 0, build);
    if (build && strcmp(build, filled) != 0)
        return error_new("each revision is built once, so --build can't hold a sweep's parameter");
    return NULL;
}

static struct error *line_up_revisions(struct ab_settings *settings, struct invocation *invocation,
                                       struct revisions *revisions, struct lineup *lineup)
{
    revisions->names = settings->revisions.items;
    revisions->count = settings->revisions.len;
    revisions->sides = MAX(revisions->count, (size_t)SIDE_COUNT);
    TRY(spell_out_revisions(settings, &invocation->arguments.inputs, revisions->sides, lineup));
    struct workshop *workshop = &revisions->workshop;
    TRY(workshop_open(workshop, &settings->experiment.build, &settings->experiment.plan.runner,
                      &invocation->context.warnings));
    for (size_t i = 0; i < revisions->count; i++) {
        TRY(git_resolve(&workshop->repository, revisions->names[i], &revisions->commits[i]));
        revisions->labels[i] =
            memory_printf("%s (%.*s)", revisions->names[i], SHORT_HASH, revisions->commits[i].hex);
    }
    for (size_t i = 0; i < lineup->count; i++)
        lineup->revisions[i] = revisions->labels[i % revisions->sides] ?: WORKING_TREE;
    if (revisions->count == 1 && workshop->repository.is_bare)
        return error_new("there is no working tree here to compare with; give a second --rev");
    return NULL;
}

// Says which revision an error is about.
static struct error *blame_revision(const struct revisions *revisions, size_t variant,
                                    struct error *err)
{
    if (!revisions->count || error_is(err, ERROR_INTERRUPTED))
        return err;
    size_t side = variant % revisions->sides;
    if (side == revisions->count)
        return error_at(WORKING_TREE, err);
    return error_at(revisions->names[side], workshop_explain(&revisions->workshop, err));
}

// The working tree goes last. If the build installs anything, the user is left with their own.
static struct error *build_revisions(struct revisions *revisions, struct lineup *lineup)
{
    struct workshop *workshop = &revisions->workshop;
    TRY(temp_dir_new(&workshop->folder));
    struct error *err = NULL;
    for (size_t i = 0; !err && i < revisions->sides; i++) {
        workshop->time_left_ns = (int64_t)(revisions->sides - i) * workshop->build_ns;
        err = i < revisions->count
                  ? workshop_build(workshop, &revisions->commits[i], &lineup->workplaces[i])
                  : workshop_build_working_tree(workshop);
        err = blame_revision(revisions, i, err);
    }
    for (size_t i = revisions->sides; i < lineup->count; i++)
        lineup->workplaces[i] = lineup->workplaces[i - revisions->sides];
    if (workshop->options->on_build)
        diagnostics_erase_progress();
    if (error_is(err, ERROR_COMMAND_FAILED)) {
        CLEANUP(buffer_deinit) struct buffer output = {0};
        bool is_cut = workshop_read_log(workshop, &output);
        diagnostics_quote_output(buffer_str(&output), is_cut);
    }
    return err;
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
    struct ab_settings *own = untyped;
    struct experiment_settings *settings = &own->experiment;
    struct verdict_settings *comparison = &settings->comparison;
    struct warnings *warnings = &invocation->context.warnings;
    CLEANUP(lineup_deinit) struct lineup lineup = {0};
    CLEANUP(revisions_close) struct revisions revisions = {0};
    settings->plan.runner.lineup = &lineup;
    TRY(own->revisions.len ? line_up_revisions(own, invocation, &revisions, &lineup)
                           : line_up_commands(own, &invocation->arguments.inputs, &lineup));
    TRY(experiment_settings_apply(settings, invocation));
    if (revisions.count)
        TRY(build_revisions(&revisions, &lineup));

    CLEANUP(experiment_close) struct experiment experiment = {0};
    TRY(experiment_open(&experiment, &settings->plan, &invocation->context));
    TRY(experiment_add_commands(&experiment, lineup.texts, lineup.names, lineup.count,
                                experiment_settings_request(settings)));
    for (size_t i = 0; i < lineup.count; i++) // the output may be in the folder of --keep
        TRY(verdicts_check_output(invocation, i, experiment.variants.items[i].command.words.items));
    TRY(check_helpers(&settings->plan.runner, invocation));
    TRY(invocation_report(invocation));
    struct error *err = run_rounds(&experiment, warnings);
    TRY(experiment.has_failed_variant ? blame_revision(&revisions, experiment.failed_variant, err)
                                      : err);

    if (experiment.was_cut_short && !settings->plan.runner.measures.list.len &&
        !comparison->verdict.compare.is_normalized)
        warnings_add(warnings, WARNING_DOUBT,
                     "--duration ended runs before their work was done, so totals can't say which "
                     "command is slower; --normalize compares shares");
    struct source_list runs[MAX_VARIANTS];
    for (size_t i = 0; i < lineup.count; i++)
        runs[i] = experiment.variants.items[i].runs;
    CLEANUP(sweep_points_deinit) struct sweep_points sweep = {0};
    sweep_points_find(&sweep, &lineup);
    struct verdict_frame frame = {revisions.count ? lineup.revisions : NULL, .sweep = &sweep};
    TRY(verdicts_deliver_framed(comparison, runs, lineup.labels, lineup.count, frame, invocation));
    return store_experiment(invocation, &experiment, &settings->tags);
}

static void ab_init(void *untyped)
{
    experiment_settings_init(&((struct ab_settings *)untyped)->experiment);
}

static void ab_deinit(void *untyped)
{
    VEC_FREE(&((struct ab_settings *)untyped)->revisions);
}

static struct error *add_revision(const struct option_spec *spec, void *field, const char *text)
{
    VEC_PUSH((word_list *)field, text);
    return NULL;
}

#define FIELD(name) offsetof(struct ab_settings, name)

static const struct option_spec own_options[] = {
    {"keep", "DIR", option_set_path, FIELD(experiment.plan.folder),
     "keep the recordings in DIR/base, DIR/new, DIR/new2 and so on"},
    {"rev", "REV", add_revision, FIELD(revisions),
     "run one command in this git revision and in the working tree, or in several revisions"},
    {0},
};

static const struct option_group own_group = {"Options", own_options, ab_init, ab_deinit};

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
                "scorch ab --rev main --build make './bench input.txt'\n"
                "scorch ab --wall --runs 20 --keep runs -o changes.svg ./old ./new\n"
                "scorch ab --markdown --fail-above 2 main/bench branch/bench\n"
                "scorch ab -L level 1,6,9 'gzip -{level} -c input.txt'\n"
                "scorch ab --ready ./ping --load ./client ./old-server ./new-server\n"
                "scorch ab --profiler 'austin -o {out} {cmd}' 'python3 old.py' 'python3 new.py'\n",
    .usual_options = "rev,build,keep,runs,prepare,precision,max-time,duet,load,measure,parameter-"
                     "list,wall,alloc,locks,fail-above,json,markdown,output",
    .settings_size = sizeof(struct ab_settings),
    .options = (const struct option_use[]){{&own_group, 0},
                                           EXPERIMENT_OPTION_USES(FIELD(experiment)),
                                           {&sweep_option_group, FIELD(sweep)},
                                           {0}},
    .run = ab_run,
};
