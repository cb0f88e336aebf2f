// Makes one recording, of a command, of running processes or of the machine.
//
//     CLEANUP(signals_close) struct interrupts interrupts = {0};
//     TRY(signals_open(&interrupts));
//     struct record_request request = {&options, .program = argv, .path = "a.scorch"};
//     struct record_outcome outcome;
//     TRY(recorder_run(&request, &interrupts, &outcome, warnings));
#pragma once

#include "base/context.h"
#include "profile/profile.h"
#include "record/options.h"
#include "record/process/child.h"
#include "record/process/signals.h"
#include "symbols/options.h"

// What it points to is borrowed. Only `options` is needed.
struct record_request {
    const struct record_options *options;
    struct record_target target;
    char *const *program; // ends with NULL
    struct child_streams streams;
    // The file to write; an earlier one is kept as PATH.old. With NULL the command is only run and
    // timed, which needs no privilege.
    const char *path;
    struct system *system; // without a file: an empty one, for what the collectors find; or NULL
    struct symbol_options symbols;
    bool is_later_run;   // of several, of which only the first gets the bulky settings
    bool is_interleaved; // with runs of another command, which the file will say
    const char *aliases; // for META_ALIASES, or NULL

    // Told of what shouldn't wait until the end, in words like a warning's.
    void (*announce)(void *arg, const char *news);
    void *arg;
};

struct record_outcome {
    // After an error too. Its status is 0 without a command, and if the duration ended it.
    struct child_exit command;
    bool could_not_start; // the command; that is the error, and the status says why
    bool was_interrupted; // by Ctrl-C or a signal like it, which the command got too
    bool ran_out_of_time; // the duration ended it
    int64_t duration_ns;
    uint64_t samples, ticks, file_size;
};

// Returns when the command has ended, even if the recording fails before that. A command that
// fails is no error. It forks, so no other thread may be running, and the less memory the caller
// holds the better: Linux never reports a lower peak for the command.
MUST_CHECK struct error *recorder_run(const struct record_request *request, struct signals *signals,
                                      struct record_outcome *outcome, struct warnings *warnings);
