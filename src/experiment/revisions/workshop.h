// Checks out and builds revisions of the user's repository, each once, in a folder outside it.
//
//     CLEANUP(workshop_close) struct workshop workshop = {0};
//     TRY(workshop_open(&workshop, &options, &runner_options, warnings));
//     TRY(temp_dir_new(&workshop.folder));
//     TRY(workshop_build(&workshop, &commit, &place));
//
// A finished checkout is marked, so a later workshop in the same folder builds it no more.
#pragma once

#include "experiment/revisions/inputs.h"
#include "experiment/runner.h"

#define WORKING_TREE "the working tree"

// What it points to is borrowed.
struct build_options {
    const char *command;      // for a shell; or NULL
    VEC(const char *) copies; // paths in the working tree, for every checkout
    void (*on_build)(const char *what, int64_t time_left_ns); // may be NULL
};

// A zeroed struct is safe to close.
struct workshop {
    const struct build_options *options;
    struct warnings *warnings, said;
    const struct lineup *lineup; // of the commands that are measured
    struct signals signals;
    struct repository repository;
    struct input_files inputs;
    char *folder;         // temporary; closing removes it
    int log_fd;           // the latest build's output
    int64_t time_left_ns; // for progress; 0 if unknown
    int64_t build_ns;     // that the latest checkout took
    VEC(struct workplace *) places;
};

// The runner's options must have their lineup. The caller then supplies the folder. Until the
// workshop is closed, Ctrl-C and similar signals only make the next build or run an error.
MUST_CHECK struct error *workshop_open(struct workshop *workshop,
                                       const struct build_options *options,
                                       const struct runner_options *runner,
                                       struct warnings *warnings);
void workshop_close(struct workshop *workshop);

// Gives a place that lasts as long as the workshop. The error is an ERROR_COMMAND_FAILED if the
// revision is at fault.
MUST_CHECK struct error *workshop_build(struct workshop *workshop, const struct commit_id *commit,
                                        const struct workplace **place);
MUST_CHECK struct error *workshop_build_working_tree(struct workshop *workshop);

// Adds the end of a failed build's output, and returns whether its start is left out.
bool workshop_read_log(const struct workshop *workshop, struct buffer *output);

// Whether a revision's build or command failed, and not scorch.
static inline bool error_is_of_revision(const struct error *err)
{
    return error_is(err, ERROR_COMMAND_FAILED) || error_is(err, ERROR_CANNOT_START);
}

// Adds to the error of a command that failed in a checkout what that may lack.
MUST_CHECK struct error *workshop_explain(const struct workshop *workshop, struct error *err);
