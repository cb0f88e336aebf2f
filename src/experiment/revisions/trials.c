#include "experiment/revisions/trials.h"

#include <inttypes.h>
#include <unistd.h>

#include "io/file.h"
#include "io/output.h"
#include "record/clock.h"
#include "record/process/proc.h"

void trials_deinit(struct trials *trials)
{
    warnings_deinit(&trials->said);
    buffer_deinit(&trials->output);
}

static char *trial_path(const struct trials *trials, const char *name, const char *part)
{
    return memory_printf("%s/trials/%s/%s", trials->workshop->folder, name, part);
}

// The mark holds the time of the slowest run, which a resumed search needs too.
static struct error *mark_done(const struct trials *trials, const char *name, int64_t slowest_ns)
{
    AUTO_FREE char *path = trial_path(trials, name, "done");
    CLEANUP(output_discard) struct output output = {0};
    TRY(output_open(&output, path));
    buffer_printf(&output.buffer, "%" PRId64 "\n", slowest_ns);
    return output_commit(&output);
}

static bool read_mark(struct trials *trials, const char *name)
{
    enum { SLOWER_BY = 10, SPARE_SECONDS = 10 }; // rules of thumb
    AUTO_FREE char *path = trial_path(trials, name, "done");
    int64_t slowest_ns;
    if (!proc_read_number(path, &slowest_ns))
        return false;
    if (!trials->patience_ns)
        trials->patience_ns = SLOWER_BY * slowest_ns + SPARE_SECONDS * SECOND_NS;
    return true;
}

static struct error *run_experiment(struct trials *trials, const struct trial *trial,
                                    struct context *context)
{
    const struct lineup *lineup = trials->lineup;
    AUTO_FREE char *folder = trial_path(trials, trial->name, "");
    folder_remove(folder); // what an interrupted one has left
    struct experiment_plan plan = *trials->plan;
    plan.folder = folder;
    plan.runner.patience_ns = trials->patience_ns;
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
    return err ?: mark_done(trials, trial->name, experiment.slowest_ns);
}

static struct error *build_and_run(struct trials *trials, const struct trial *trial)
{
    trials->workshop->time_left_ns =
        trial->later_ns ? trial->later_ns + trials->workshop->build_ns : 0;
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        trials->side_at_fault = side;
        struct error *err = workshop_build(trials->workshop, &trial->commits[side],
                                           &trials->lineup->workplaces[side]);
        if (err)
            trials->is_output_cut = workshop_read_log(trials->workshop, &trials->output);
        TRY(err);
    }
    // Most trials give the same warnings, which are worth hearing once.
    struct context part = context_fork(trials->context);
    struct error *err = run_experiment(trials, trial, &part);
    warnings_drop_repeats(&part.warnings, &trials->said);
    context_join(trials->context, NULL, &part);
    context_deinit(&part);
    return err;
}

struct error *trial_make(struct trials *trials, const struct trial *trial)
{
    AUTO_FREE char *failed = trial_path(trials, trial->name, "failed");
    if (read_mark(trials, trial->name))
        return NULL;
    trials->output.len = 0;
    trials->side_at_fault = SIDE_NEW;
    struct error *err = access(failed, F_OK) == 0
                            ? error_as(ERROR_COMMAND_FAILED, error_new("it failed earlier"))
                            : build_and_run(trials, trial);
    if (!err)
        read_mark(trials, trial->name);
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
