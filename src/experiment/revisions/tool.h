// Runs an unmeasured program, such as git or a build, and waits for it.
//
// It runs under a supervisor (record/process/supervisor.h), so nothing of it outlives this process.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define TOOL_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct tool_call {
    const char *const *words; // they end with NULL
    const char *folder;       // NULL for the working folder
    char **environment;       // NULL for this process's
};

// Replaces the contents of `output` with the standard output. If the program fails, the error is
// an ERROR_COMMAND_FAILED in the program's own words. A signal gives ERROR_INTERRUPTED.
MUST_CHECK struct error *tool_run(struct tool_call call, struct buffer *output);

// Runs a shell command, which errors call `name`. Its output, of both kinds, goes to `log_fd`.
MUST_CHECK struct error *tool_run_shell(const char *text, const char *name, const char *folder,
                                        int log_fd);
