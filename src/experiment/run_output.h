// Reads a run's measures from what it printed, and stores them in its recording.
//
// A recording is closed as soon as its command has ended, so the reading happens in a hook of the
// recorder. Whether it went well is asked afterwards, since a command's own failure comes first.
//
//     CLEANUP(run_output_deinit) struct run_output output = {.fd = fd, .patterns = patterns};
//     run_output_attach(&output, &request);
//     TRY(recorder_run(&request, ...));
//     TRY(run_output_check(&output, &expected, request.place.variant, "'./bench'"));
#pragma once

#include "profile/scores.h"
#include "record/recorder.h"
#include "text/pattern.h"

// The user's own measure: the first group of the pattern's last match.
struct measure_pattern {
    struct str name; // borrowed
    struct pattern *pattern;
};

// A zeroed struct has none. The results of suites are read in any case.
struct measure_patterns {
    VEC(struct measure_pattern) list;
    VEC(const char *) higher_is_better; // names; borrowed
    VEC(struct str) limited; // the names in a gate, so that a wrong one costs only one run
};

MUST_CHECK struct error *measure_patterns_add(struct measure_patterns *patterns, struct str name,
                                              const char *source);
void measure_patterns_deinit(struct measure_patterns *patterns);

// Adds the scores in a command's output. It is an error if a pattern finds no number.
MUST_CHECK struct error *scores_read(struct str output, const struct measure_patterns *patterns,
                                     struct scores *scores);

struct run_output {
    int fd; // of the file that gets the output, or 0 if that isn't captured
    const struct measure_patterns *patterns;
    bool was_read; // not in a run that is only timed
    struct scores scores;
    struct error *failure;
};

// Makes the request's recording get the scores. `output` must last until that has ended.
void run_output_attach(struct run_output *output, struct record_request *request);
void run_output_deinit(struct run_output *output);

// By variant, the scores of its first run. A zeroed list is empty.
typedef VEC(struct scores) expected_scores;
void expected_scores_deinit(expected_scores *expected);

// Fails with ERROR_COMMAND_FAILED if the run lacks a pattern's measure, or one that the variant
// printed before, or if it has no benchmarks where another variant has. `name` is for the message.
MUST_CHECK struct error *run_output_check(struct run_output *output, expected_scores *expected,
                                          unsigned variant, const char *name);
