#include "record/sampling/thread_state.h"

#include "base/compiler.h"

const struct state_words state_words[STATE_COUNT] = {
    [STATE_RUNNING] = {"running"},
    [STATE_RUNNABLE] = {"runnable", "[waiting for a CPU]"},
    [STATE_LOCK] = {"lock", "[waiting for a lock]"},
    [STATE_IO] = {"io", "[waiting for I/O]"},
    [STATE_SLEEP] = {"sleep", "[sleeping]"},
    [STATE_CHILD] = {"child", "[waiting for a child]"},
    [STATE_BLOCKED] = {"blocked", "[waiting]"},
};

// Parts of names. Kernels inline and rename their inner functions, so the system calls, which
// stay, are listed too. The innermost match on a stack counts.
static const char *const *const clues[STATE_COUNT] = {
    [STATE_LOCK] = (const char *const[]){"futex", "mutex_lock", "rwsem_", "semtimedop", "sys_semop",
                                         "sys_flock", "lock_inode_wait", "fcntl_setlk", NULL},
    [STATE_IO] = (const char *const[]){"io_schedule", "pipe_read",   "pipe_write",   "fifo_open",
                                       "tty_read",    "ep_poll",     "epoll_",       "sys_poll",
                                       "sys_ppoll",   "do_poll",     "do_select",    "sys_select",
                                       "sys_pselect", "poll_sched",  "vfs_read",     "vfs_write",
                                       "sys_read",    "sys_write",   "sys_pread",    "sys_pwrite",
                                       "sys_recv",    "sys_send",    "sys_accept",   "sys_connect",
                                       "sk_wait_",    "csk_accept",  "unix_stream_", "more_packets",
                                       "fsync",       "sys_sync",    "sys_msync",    "splice",
                                       "io_uring",    "io_cqring",   "io_getevents", "sys_open",
                                       "_fault",      "dirty_pages", "mq_timed",     "do_msgrcv",
                                       NULL},
    [STATE_SLEEP] = (const char *const[]){"nanosleep", "nsleep", "msleep", "sys_pause",
                                          "sigsuspend", "sigtimedwait", "do_signal_stop", NULL},
    [STATE_CHILD] =
        (const char *const[]){"do_wait", "kernel_wait", "sys_wait", "vfork", "kernel_clone", NULL},
};

enum thread_state state_in_function(struct str function)
{
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        for (const char *const *clue = clues[state]; clue && *clue; clue++)
            if (str_find(function, *clue))
                return state;
    return STATE_BLOCKED;
}

bool function_is_scheduler(struct str function)
{
    return str_is(function, "schedule") || str_is(function, "__schedule") ||
           str_starts_with(function, "perf_") || str_starts_with(function, "__perf_");
}
