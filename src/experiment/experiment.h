// An experiment records one or more commands repeatedly, so that their runs can be compared.
//
// Each command is a variant. A round has one run of every variant, so a slow drift of the machine
// affects them all alike. The variants take turns to go first, in random order, which cancels any
// gain from running after another. Warm-up rounds come before the others, and are not kept.
//
//     CLEANUP(experiment_close) struct experiment experiment = {0};
//     TRY(experiment_open(&experiment, &plan, context));
//     TRY(experiment_add_commands(&experiment, texts, names, count, request));
//     TRY(experiment_run(&experiment));
//
// Each variant's `runs` are then ready for load/.
#pragma once

#include "experiment/run_folder.h"
#include "experiment/runner.h"
#include "load/sources.h"
#include "record/process/shell.h"

// The run that is about to start.
struct experiment_step {
    const char *variant; // its name
    bool is_warmup;
    unsigned round, round_count; // from 1; warm-ups are counted apart
    int64_t time_left_ns;        // an estimate for the whole experiment, or 0 before the first run
};

struct experiment_plan {
    unsigned rounds, warmups;
    struct runner_options runner;
    const char *folder; // where the runs are kept; NULL for a temporary one
    void (*on_step)(const struct experiment_step *step); // may be NULL
};

struct variant {
    const char *name, *text;
    struct record_request request;
    struct shell_command command; // owns the request's program, if that was parsed from `text`
    struct shell_call shell;      // which runs instead of that program, unless it is zeroed
    struct run_folder folder;
    struct source_list runs; // one for each finished round
    unsigned runs_made;      // including warm-ups
    int64_t usual_ns;        // that a run takes, with its preparation and recording
};

// A zeroed struct is safe to close.
struct experiment {
    const struct experiment_plan *plan;
    char *id; // random, and stored in each run with its variant and round
    struct runner runner;
    VEC(struct variant) variants;
    struct buffer aliases;
    unsigned rounds_done;
    bool was_cut_short; // the recorder's time limit ended some run before its command was done
};

// The experiment borrows the plan, the context, and all that is added to it.
MUST_CHECK struct error *experiment_open(struct experiment *experiment,
                                         const struct experiment_plan *plan,
                                         struct context *context);
void experiment_close(struct experiment *experiment);

// Adds a variant that records as `request` says. `text` is its program as a shell would take it.
// Its runs go to the subfolder `name` of the plan's folder, or for NULL to that folder itself.
MUST_CHECK struct error *experiment_add_variant(struct experiment *experiment, const char *name,
                                                const char *text, struct record_request request);

// Adds a variant for each shell command, all recorded like `request`. Call it at most once.
MUST_CHECK struct error *experiment_add_commands(struct experiment *experiment,
                                                 const char *const *texts, const char *const *names,
                                                 size_t count, struct record_request request);

// Makes the warm-ups and the rounds, and stops at the first error, whose kinds are those of
// runner_record. The files of an unfinished round are then removed. The finished rounds take
// the place of an earlier series only if there was no error, or the user interrupted.
MUST_CHECK struct error *experiment_run(struct experiment *experiment);
