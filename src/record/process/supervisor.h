// Runs a program so that neither it nor anything that it starts can outlive this process.
//
// A process that is killed can't tidy up, so the program's parent is a small process of its own,
// the *supervisor*. It has a process group to itself, where no signal for this process's group
// reaches it, and it is a subreaper (see prctl(2)), so even a daemon remains its descendant. It
// holds one end of a socket. When the other end closes, for whatever reason, it ends all its
// descendants.
//
//     CLEANUP(supervisor_close) struct supervisor supervisor = {0};
//     TRY(supervisor_open(&supervisor, &(struct supervised){words, streams, &mask}));
//     supervisor_start(&supervisor);
//     if (supervisor_await(&supervisor, timeout_ms)) ... supervisor.end.status ...
#pragma once

#include "record/process/child.h"

// When a program counts as ended. A failure of its first process always ends it.
enum program_end { ENDS_WITH_FIRST, ENDS_WITH_LAST };

// A zeroed one is safe to close.
struct supervisor {
    pid_t pid;
    int fd; // readable once the program has ended
    bool was_started, has_ended;
    struct child_exit end; // its status, signal and wall time
};

struct supervised {
    char *const *words;           // they end with NULL, and the first is looked for on PATH
    struct child_streams streams; // all three are needed
    const sigset_t *signal_mask;
    enum program_end end;
    char **environment;   // NULL for this process's
    bool shares_terminal; // it stays in this process's group and session, so that sudo can ask
};

// Forks, so no other thread may be running.
MUST_CHECK struct error *supervisor_open(struct supervisor *supervisor,
                                         const struct supervised *program);
void supervisor_start(struct supervisor *supervisor);

// Returns whether the program has ended, after waiting for that at most so long.
bool supervisor_await(struct supervisor *supervisor, int timeout_ms);

// Adds the program's living processes.
void supervisor_list(const struct supervisor *supervisor, id_list *pids);

// The CPU time of all its processes so far, including those that have ended.
int64_t supervisor_cpu_ns(const struct supervisor *supervisor);

// Asks what is left to end, kills it after five seconds, and returns when all of it is gone.
void supervisor_close(struct supervisor *supervisor);
