// Makes one recording: of a command, of running processes or of the whole machine.
//
// The recorder is one event loop. It starts the command, passes signals on to it, gathers data from
// its sources (see source.h), and appends that data to a .scorch file once a second.
//
//     CLEANUP(signals_close) struct signals signals = {0};
//     TRY(signals_open(&signals));
//     struct record_request request = {.options = &options, .program = argv, .path = "a.scorch"};
//     struct record_outcome outcome;
//     TRY(recorder_run(&request, &signals, &outcome, context));
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "record/options.h"
#include "record/process/child.h"
#include "record/process/signals.h"
#include "symbols/options.h"

enum { FOLLOW_NOTHING = -1 };

// Where a run stands among those of an experiment. All zeros is a run of none.
struct run_place {
    const char *experiment;
    unsigned variant, round; // from 1
    bool is_duet;
    double alpha_share; // for a test that ends with this round; 0 for all of alpha
};

// Gets the command's id when all is ready for it to run. After an error it never does.
struct start_hook {
    struct error *(*call)(void *arg, pid_t command); // may be NULL
    void *arg;
};

// Work that the caller starts, and that says how long to record running processes. The recording
// begins just before `start`, and ends when `ended_fd` is readable, if not sooner.
struct record_load {
    void (*start)(void *arg);
    int ended_fd;
    struct error *(*finish)(void *arg, struct profile *profile); // may add metadata
    void *arg;
    struct probes *probes; // that the processes were started with; or NULL
};

// Adds to a recording's metadata, just before its file is closed. A zeroed struct does nothing.
struct profile_finisher {
    void (*call)(void *arg, struct profile *profile);
    void *arg;
};

// What it points to is borrowed. Only `options` is needed.
struct record_request {
    const struct record_options *options;
    struct record_target target;
    char *const *program;   // ends with NULL
    char *const *described; // likewise: what the file says was run; NULL for the program
    struct child_streams streams;
    const struct record_load *load; // in place of a program; or NULL
    // The file to write; an earlier one is kept as PATH.old. With NULL the command is only run and
    // timed, which needs no privilege.
    const char *path;
    struct system *system; // without a file: an empty one, for what the collectors find; or NULL
    // How long to follow processes that outlive the command, while they are busy. With 0 that is
    // ten seconds, or the rest of the options' duration. It takes a quarter of a second to tell
    // busy from idle. With FOLLOW_NOTHING, they are not even looked for.
    int64_t follow_ns;
    struct symbol_options symbols;
    struct recorder_reserve *reserve; // shared with other recordings, one at a time; or NULL
    bool is_later_run;                // of several, of which only the first gets the bulky settings
    bool is_interleaved;              // with runs of another command, which the file will say
    const char *aliases;              // for META_ALIASES, or NULL
    struct run_place place;
    struct profile_finisher finisher;
    struct start_hook before_start;
    unsigned variant_count; // of its experiment; 0 if unknown

    // Receives messages that shouldn't wait until the end, worded like warnings. It may be NULL.
    void (*announce)(void *arg, const char *news);
    void *arg;
};

// Whether its recording is to have the frames of interpreters and virtual machines.
bool record_request_has_runtimes(const struct record_request *request);

struct record_outcome {
    // Set after an error too. Its status is 0 if there was no command, or if the duration ended it.
    struct child_exit command;
    struct leftovers leftovers; // the processes that outlived it; a note names any that remain
    bool was_interrupted;       // by Ctrl-C or a signal like it, which the command got too
    bool ran_out_of_time;       // the duration ended it
    int64_t duration_ns;
    uint64_t samples, ticks, file_size;
    bool has_unsampled_time; // the profile shows CPU time that no sample stands for
};

// Returns when the command has ended, even if the recording fails before that. A command that fails
// or is interrupted has still been recorded, and is no error. One that can't be started is an
// ERROR_CANNOT_START, and the outcome has the status that a shell would give.
//
// This forks, so no other thread may be running. The less memory the caller holds the better,
// because Linux never reports a lower peak for the command.
MUST_CHECK struct error *recorder_run(const struct record_request *request, struct signals *signals,
                                      struct record_outcome *outcome, struct context *context);
