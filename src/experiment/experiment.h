// An experiment records one or more commands repeatedly, so that their runs can be compared.
//
// Each command is a variant. A round has one run of every variant, so a slow drift of the machine
// affects them all alike. The variants take turns to go first, in random order, which cancels any
// gain from running after another. Warm-up rounds come before the others, and are not kept.
//
// Unless the plan fixes the number of rounds, the experiment looks at its runs now and then, and
// ends when the answer is clear or its time is up (look.h). If it has duets (duet.h), those are the
// rounds that count, and plain rounds are mixed in to check them.
//
//     CLEANUP(experiment_close) struct experiment experiment = {0};
//     TRY(experiment_open(&experiment, &plan, context));
//     TRY(experiment_add_commands(&experiment, texts, names, count, request));
//     TRY(experiment_run(&experiment));
//
// Each variant's `runs` are then ready for load/.
#pragma once

#include "experiment/look.h"
#include "experiment/occupancy.h"
#include "experiment/run_folder.h"
#include "experiment/runner.h"
#include "load/sources.h"
#include "record/process/shell.h"

// An experiment of no fixed length ends here at the latest, as all its runs must be loaded at once.
enum { MAX_OPEN_ROUNDS = 1000 };

// The run that is about to start.
struct experiment_step {
    const char *variant;         // its name; NULL for all at once
    const char *kind;            // of round, such as "warm-up"; each kind is counted apart
    unsigned round, round_count; // from 1; the count is 0 if it isn't known
    int64_t time_left_ns;        // an estimate for the whole experiment, or 0 before the first run
    const struct look *look;     // the latest, or NULL
    const char *stage;           // the plan's
};

struct experiment_plan {
    unsigned rounds, warmups; // with no rounds, the next two decide how many there are
    struct question question; // zeroed if the variants are not to be compared
    int64_t max_time_ns;
    bool has_duets;
    struct runner_options runner;
    const char *folder; // where the runs are kept; NULL for a temporary one
    void (*on_step)(const struct experiment_step *step); // may be NULL
    // For the steps of an experiment that is part of longer work: which part, and how long the
    // work after it will take.
    const char *stage;
    int64_t later_ns;
};

struct variant {
    const char *name, *text;
    struct record_request request;
    struct shell_command command; // owns the request's program, if that was parsed from `text`
    struct shell_call shell;      // which runs instead of that program, unless it is zeroed
    struct buffer aliases;        // between its command and the first
    struct run_folder folder;
    struct source_list runs;  // one for each finished round
    unsigned runs_made;       // including warm-ups
    int64_t usual_ns;         // that a run takes, with its preparation and recording
    int64_t warmup_cpu_ns;    // of its last warm-up
    enum occupancy occupancy; // likewise
};

// A zeroed struct is safe to close.
struct experiment {
    const struct experiment_plan *plan;
    char *id; // random, and stored in each run with its variant and round
    struct runner runner;
    VEC(struct variant) variants;
    struct record_options faster; // in place of the variants' options, if they are short
    int64_t start_ns;
    int64_t slowest_ns;      // of the runs made in turn, with warm-ups and preparation
    unsigned rounds_done;    // of any kind
    unsigned counted_rounds; // without the plain ones among duets
    bool has_looked;
    struct look look;        // the latest
    bool was_cut_short;      // the recorder's time limit ended some run before its command was done
    bool has_failed_variant; // it is known whose run gave the error
    size_t failed_variant;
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

// Whether the warm-ups showed commands that duets would measure well.
bool experiment_suits_duets(const struct experiment *experiment);
