// Compares pairs of commits for a search, and keeps the runs in the workshop's folder.
//
// A *trial* is one experiment with two commits, and has a name. If a trial of that name has been
// finished in this folder, by this process or an earlier one, its runs are used again.
//
// The first trial shows how long a run may take. In a later one, a far longer run counts as failed.
#pragma once

#include "experiment/experiment.h"
#include "experiment/revisions/workshop.h"

// Set all but the last members of a zeroed struct. What they point to is borrowed.
struct trials {
    struct workshop *workshop;
    const struct experiment_plan *plan; // its folder is not used
    struct lineup *lineup; // the plan's, with the command twice; each trial sets its workplaces
    struct record_request request;
    struct context *context;

    struct warnings said;
    struct buffer output; // of the build or the command that failed last
    bool is_output_cut;
    enum side side_at_fault;
    size_t runs;         // made by this process, with warm-ups
    int64_t round_ns;    // the latest that is known, or 0
    int64_t patience_ns; // 0 until the first trial is done
};

struct trial {
    const char *name;
    struct commit_id commits[SIDE_COUNT];
    unsigned rounds; // unless the plan fixes them; 0 to go on until the answer is clear
    const char *stage;
    int64_t later_ns; // these two are for progress, as in a plan
};

// Makes the trial, unless it has been made. If a commit doesn't build or its command fails, then
// error_is_of_revision, and the error names the commit.
MUST_CHECK struct error *trial_make(struct trials *trials, const struct trial *trial);

// Adds the runs of a trial that has been made.
MUST_CHECK struct error *trial_list_runs(const struct trials *trials, const char *name,
                                         struct source_list sides[SIDE_COUNT]);

void trials_deinit(struct trials *trials);
