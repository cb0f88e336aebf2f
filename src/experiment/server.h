// Makes one run of a server: starts it, waits until it is ready, records it while a load runs, and
// stops it.
//
// The server is every process that its command starts, so it may fork workers or become a daemon.
// The run's wall time is the load's. Its profile, CPU time and peak memory are the server's, from
// the start of the load to the end. Every command runs under a supervisor
// (record/process/supervisor.h), so none can be left behind.
#pragma once

#include "record/clock.h"
#include "record/recorder.h"

#define DEFAULT_READY_TIMEOUT_NS (20 * SECOND_NS)

struct server_options {
    const char *load;  // a shell command; NULL if the commands are not servers
    const char *ready; // one that succeeds once the server is ready; NULL to wait until it is idle
    int64_t ready_timeout_ns; // 0 for the default
};

struct runner;

// Prepares the run, and records the request's program, which errors call `name`. The runner must
// capture output. Errors are as for runner_record, and the runner's output is then that of the
// command at fault.
MUST_CHECK struct error *server_record(struct runner *runner, struct record_request request,
                                       const char *name, struct context *context);
