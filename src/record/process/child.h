// Runs a command in a child process, and measures its time and memory.
//
// Starting takes two steps. child_hold creates the process and stops it just before its exec, so
// that perf events can be opened on its id. child_release then lets it go, and the events see the
// program from its first instruction.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "record/process/orphans.h"

// As shells give them.
enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

// In a command's environment, this becomes LD_PRELOAD at its exec, and not for scorch's launcher.
#define CHILD_PRELOAD "SCORCH_CHILD_PRELOAD"

// Descriptors for the command's standard streams. With 0 it shares the recorder's own.
struct child_streams {
    int input, output, errors;
};

struct child_exit {
    int status; // as a shell gives it
    int signal; // that ended it, or 0
    int64_t wall_ns;
    // These include its descendants, if they were waited for or adopted; the peak is that of the
    // largest.
    int64_t cpu_ns, kernel_ns;
    int64_t peak_bytes;
    // How long it waited for a CPU that other programs held. That is known if its first thread did
    // nearly all the work.
    bool has_queue_time;
    int64_t queue_ns;
};

// A zeroed child is safe to deinit.
struct child {
    pid_t pid;    // 0 once it has been reaped
    int ended_fd; // readable once it has ended
    int alone_fd; // readable once it has ended, unless it has left processes behind
    int gate_fd;
    const char *name;
    bool is_watched;
    pthread_t watcher;
    int64_t start_ns, end_ns;
    int64_t early_queue_ns; // that it waited for a CPU before it was released
    // Adopted, if at all, before child_hold. The watcher uses them until child_await returns.
    struct orphans orphans;
    struct child_exit exit_info; // once it has been reaped, or has failed to start
};

// Comes first in main. It doesn't return if child_hold started this process.
void child_launch_if_asked(int argc, char **argv);

// Returns 0, or the errno that would keep this program from starting.
int child_check_program(const char *name);

// `child` is zeroed, but for its orphans. `program` ends with NULL, and is looked for on PATH. It
// starts with `signal_mask`.
MUST_CHECK struct error *child_hold(struct child *child, char *const *program, char **environment,
                                    struct child_streams streams);
MUST_CHECK struct error *child_release(struct child *child, const sigset_t *signal_mask);

// Signals the command and its descendants, as a terminal would.
void child_signal(const struct child *child, int signal);

// Waits for a command that was released to end, and leaves it in /proc. By then its orphans have
// had their first look.
void child_await(struct child *child);

// Waits likewise, and then sums up.
void child_reap(struct child *child);

// One that is still held never runs.
void child_deinit(struct child *child);
