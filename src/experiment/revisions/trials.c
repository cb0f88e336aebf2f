#include "experiment/revisions/trials.h"

#include <unistd.h>

#include "io/file.h"

void trials_deinit(struct trials *trials)
{
    warnings_deinit(&trials->said);
    buffer_deinit(&trials->output);
}

static char *trial_path(const struct trials *trials, const char *name, const char *part)
{
    return memory_printf("%s/trials/%s/%s", trials->workshop->folder, name, part);
}

static struct error *run_experiment(struct trials *trials, const struct trial *trial,
                                    const struct lineup *lineup, struct context *context)
{
    AUTO_FREE char *folder = trial_path(trials, trial->name, "");
    folder_remove(folder); // what an interrupted one has left
    struct experiment_plan plan = *trials->plan;
    plan.folder = folder;
    plan.runner.lineup = lineup;
    plan.rounds = plan.rounds ?: trial->rounds;
    plan.question.accepts_cause = true;
    plan.stage = trial->stage;
    plan.later_ns = trial->later_ns;
    CLEANUP(experiment_close) struct experiment experiment = {0};
    TRY(experiment_open(&experiment, &plan, context));
    TRY(experiment_add_commands(&experiment, lineup->texts, lineup->names, SIDE_COUNT,
                                trials->request));
    struct error *err = experiment_run(&experiment);
    trials->round_ns = 0;
    VEC_EACH (variant, &experiment.variants) {
        trials->runs += variant->runs_made;
        trials->round_ns += variant->usual_ns;
    }
    if (experiment.has_failed_variant && !experiment.failed_variant)
        trials->side_at_fault = SIDE_BASE;
    if (error_is(err, ERROR_COMMAND_FAILED))
        trials->is_output_cut = runner_read_output(&experiment.runner, &trials->output);
    return err;
}

static struct error *build_and_run(struct trials *trials, const struct trial *trial)
{
    CLEANUP(lineup_deinit) struct lineup lineup = {0};
    trials->workshop->time_left_ns =
        trial->later_ns ? trial->later_ns + trials->workshop->build_ns : 0;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        trials->side_at_fault = side;
        lineup_add(&lineup, trials->command, trial->commits[side].hex);
        struct error *err =
            workshop_build(trials->workshop, &trial->commits[side], &lineup.workplaces[side]);
        if (err)
            trials->is_output_cut = workshop_read_log(trials->workshop, &trials->output);
        TRY(err);
    }
    // Most trials give the same warnings, which are worth hearing once.
    struct context part = context_fork(trials->context);
    struct error *err = run_experiment(trials, trial, &lineup, &part);
    warnings_drop_repeats(&part.warnings, &trials->said);
    context_join(trials->context, NULL, &part);
    context_deinit(&part);
    return err;
}

struct error *trial_make(struct trials *trials, const struct trial *trial)
{
    AUTO_FREE char *done = trial_path(trials, trial->name, "done");
    AUTO_FREE char *failed = trial_path(trials, trial->name, "failed");
    if (access(done, F_OK) == 0)
        return NULL;
    trials->output.len = 0;
    trials->side_at_fault = SIDE_NEW;
    struct error *err = access(failed, F_OK) == 0
                            ? error_as(ERROR_COMMAND_FAILED, error_new("it failed earlier"))
                            : build_and_run(trials, trial);
    if (!err)
        return folders_make(done);
    if (!error_is_of_revision(err))
        return err;
    AUTO_FREE char *commit =
        memory_printf("%.*s", SHORT_HASH, trial->commits[trials->side_at_fault].hex);
    if (trials->side_at_fault == SIDE_NEW)
        error_free(folders_make(failed));
    return error_at(commit, err);
}

struct error *trial_list_runs(const struct trials *trials, const char *name,
                              struct source_list sides[SIDE_COUNT])
{
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        AUTO_FREE char *variant = variant_name(side);
        AUTO_FREE char *folder = trial_path(trials, name, variant);
        TRY(source_list_find(&sides[side], (const char *const *)&folder, 1, NULL,
                             &trials->context->warnings));
    }
    return NULL;
}
