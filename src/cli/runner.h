// Records a command again and again, by scorch's recorder or by another profiler: what `ab` and
// `record` share.
#pragma once

#include "cli/options/record.h"

struct repeat_options {
    unsigned runs, warmups;
    const char *prepare, *profiler; // shell commands, or NULL
};

// --runs, --warmup, --prepare and --profiler. It fills a struct repeat_options.
extern const struct option_group repeat_option_group;

// A command, and how it is recorded.
struct subject {
    struct record_request request; // but for its path and streams
    const char *text;              // as a shell would take it
};

// Set the first three; the rest starts as zeros.
struct runner {
    const struct repeat_options *options;
    struct invocation *invocation;
    const struct format *format; // of the profiler's files; NULL to find it from the content

    struct signals signals;
    char *scratch; // a folder that lasts as long as the runner
    struct child_streams streams;
    struct record_outcome outcome; // of the latest command, which may be --prepare's
    bool has_failed;               // that command has, which is the error
    bool was_false_start;          // it was a profiler, which failed without a sample
};

MUST_CHECK struct error *runner_open(struct runner *runner, const struct record_options *options);

// From now on commands get no input, and their output is shown only if they fail.
MUST_CHECK struct error *runner_hide_output(struct runner *runner);

// Runs --prepare's command, and then records the subject into a file at `path`; with NULL, that is
// a warm-up. A command that fails is an error. After an error or an interrupt there is no file.
MUST_CHECK struct error *runner_record(struct runner *runner, const struct subject *subject,
                                       const char *path);

bool runner_is_interrupted(struct runner *runner);

// Repeats on standard error the end of what a failed command printed, if that was hidden.
void runner_show_failure(const struct runner *runner);

void runner_close(struct runner *runner);
