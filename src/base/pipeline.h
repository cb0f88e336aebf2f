// Runs a sequence of jobs on several threads, with a result that doesn't depend on how many.
//
// Each job passes three stages on one thread. `take` and `commit` see the jobs one at a time and
// in order, though one job's `take` may overlap another's `commit`; `work` runs in parallel. A
// thread holds one job at a time, so whatever a job needs can be kept per worker.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct pipeline_job {
    size_t number;   // from 0, in the order of taking
    unsigned worker; // below the number of threads
};

struct pipeline {
    void *arg;
    // Sets `*taken` if there is another job. May be NULL, and then there are `job_count` jobs.
    struct error *(*take)(void *arg, struct pipeline_job job, bool *taken);
    size_t job_count;
    struct error *(*work)(void *arg, struct pipeline_job job);
    struct error *(*commit)(void *arg, struct pipeline_job job); // may be NULL
};

// Stops at the earliest job that fails, and returns its error. The caller is worker 0, and
// further threads start only as further jobs appear.
MUST_CHECK struct error *pipeline_run(const struct pipeline *pipeline, unsigned threads);

// What this thread works on, such as a file's name, for a failure that no function can return. The
// threads of a pipeline start with the subject of its caller. NULL if there is none.
const char *pipeline_subject(void);

// Borrows `name`, and returns the subject before it. Leaving, which suits CLEANUP, restores that.
const char *pipeline_enter_subject(const char *name);
void pipeline_leave_subject(const char *const *outer);

// The number of cores that this process may run on.
unsigned pipeline_available_threads(void);
