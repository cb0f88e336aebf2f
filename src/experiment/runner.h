// Makes single runs of a command, and records each into a file.
//
// The recording is made by scorch's recorder, or by another profiler whose file is then converted.
// A shell command can prepare each run. The runner knows nothing of the order of the runs, which is
// the job of experiment/experiment.h.
#pragma once

#include "experiment/lineup.h"
#include "experiment/run_output.h"
#include "experiment/server.h"
#include "experiment/workplace.h"
#include "formats/format.h"
#include "record/recorder.h"
#include "record/reserve.h"

// A zeroed struct uses scorch's recorder, and lets commands share this process's streams.
struct runner_options {
    const char *prepare;              // a shell command to run before each run, unmeasured; or NULL
    const char *profiler;             // a template for another profiler's command; or NULL
    const struct format *format;      // of that profiler's files; NULL to find it from the content
    bool captures_output;             // commands get no input, and their output goes to a file
    struct measure_patterns measures; // to find in that output
    struct server_options server;
    int64_t patience_ns; // a command that takes longer is ended, and has failed; 0 for no limit
    const struct lineup *lineup; // gives those shell commands values and a folder; or NULL
};

// A zeroed struct is safe to close.
struct runner {
    const struct runner_options *options;
    struct context *context;
    struct signals signals;
    char *temp_dir;
    struct child_streams streams;
    struct record_outcome outcome; // of the latest command, which may be the preparing one
    expected_scores expected;
    struct recorder_reserve reserve;
};

// The runner borrows the options and the context. Until it is closed, Ctrl-C and similar signals
// end only the current run.
MUST_CHECK struct error *runner_open(struct runner *runner, const struct runner_options *options,
                                     struct context *context);
void runner_close(struct runner *runner);

// Prepares and records one run. `text` is the request's program as a shell would take it. If the
// request has no path, the run is a warm-up, and its recording and warnings are discarded.
//
// After an error there is no file. The kind is ERROR_INTERRUPTED once a signal has come, and
// ERROR_COMMAND_FAILED or ERROR_CANNOT_START if a command is at fault. A command that leaves busy
// work running behind it is an error too.
MUST_CHECK struct error *runner_record(struct runner *runner, struct record_request request,
                                       const char *text);

// Adds the end of the latest command's output, if that was captured, without the commands'
// secrets. Returns whether the start of it is left out.
bool runner_read_output(const struct runner *runner, struct buffer *output);

// For the code that makes runs.

// Does the same for any file of output, or nothing if `fd` is 0.
bool output_read_end(int fd, struct buffer *output);

// Calls the recorder, and gives ERROR_COMMAND_FAILED if the command called `name` outlasts the
// options' patience.
MUST_CHECK struct error *runner_record_patiently(struct runner *runner,
                                                 struct record_request request, const char *name,
                                                 struct context *context);

// Gives ERROR_INTERRUPTED once a signal has come.
MUST_CHECK struct error *runner_check_signals(struct runner *runner);

// Gives ERROR_COMMAND_FAILED, unless the command called `name` ended with 0.
MUST_CHECK struct error *command_failure(const char *name, const struct child_exit *end);
