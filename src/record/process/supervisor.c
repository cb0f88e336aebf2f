#include "record/process/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/process/proc.h"

// Between SIGTERM and SIGKILL. Whoever killed the owner wants no long wait.
#define GRACE_NS (5 * SECOND_NS)
#define ABANDONED_GRACE_NS (500 * MILLISECOND_NS)

enum { KILL_INTERVAL_MS = 20 };

// The owner sends one byte to start the program and another to stop it. The supervisor sends a
// struct child_exit when the program has ended.
static bool send_order(int fd)
{
    return send(fd, "", 1, MSG_NOSIGNAL) == 1;
}

static bool take_order(int fd)
{
    char order;
    return recv(fd, &order, 1, 0) == 1;
}

// In the supervisor's process.

struct charge {
    int owner_fd, children_fd;
    pid_t first;
    enum program_end end;
    int64_t start_ns;
    bool has_reported;
};

// Returns whether any child is left.
static bool reap(struct charge *charge)
{
    struct signalfd_siginfo info;
    while (read(charge->children_fd, &info, sizeof info) > 0)
        continue;
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG));) {
        bool is_end =
            pid < 0 || (pid == charge->first && (status || charge->end != ENDS_WITH_LAST));
        if (is_end && !charge->has_reported) {
            int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            struct child_exit end = {signal ? STATUS_SIGNALLED + signal : WEXITSTATUS(status),
                                     signal, clock_now_ns() - charge->start_ns};
            send(charge->owner_fd, &end, sizeof end, MSG_NOSIGNAL);
            charge->has_reported = true;
        }
        if (pid < 0)
            return false;
    }
    return true;
}

static void signal_descendants(int signal)
{
    CLEANUP(id_list_deinit) id_list family = {0};
    proc_list_family((uint32_t)getpid(), &family);
    for (size_t i = 1; i < family.len; i++)
        kill((pid_t)family.items[i], signal);
}

// A process may fork while it is being killed, so the killing is repeated. One that has become
// another user's can't be killed, and is given up on.
static void end_descendants(struct charge *charge, int64_t grace_ns)
{
    int64_t kill_ns = clock_now_ns() + grace_ns;
    if (reap(charge))
        signal_descendants(SIGTERM);
    while (reap(charge) && clock_now_ns() < kill_ns + GRACE_NS) {
        if (clock_now_ns() >= kill_ns)
            signal_descendants(SIGKILL);
        poll(&(struct pollfd){charge->children_fd, POLLIN}, 1, KILL_INTERVAL_MS);
    }
}

// The owner's locks and sockets must close when it ends.
static void take_streams(struct child_streams streams, int owner_fd)
{
    dup2(streams.input, STDIN_FILENO);
    dup2(streams.output, STDOUT_FILENO);
    dup2(streams.errors, STDERR_FILENO);
    CLEANUP(id_list_deinit) id_list fds = {0};
    proc_list_numbered("/proc/self/fd", &fds);
    VEC_EACH (fd, &fds)
        if (*fd > STDERR_FILENO && (int)*fd != owner_fd && fcntl((int)*fd, F_GETFD) == FD_CLOEXEC)
            close((int)*fd);
}

static _Noreturn void run_program(const struct supervised *program, pid_t group)
{
    setpgid(0, group);                // so that a script's `kill 0` spares the supervisor
    prctl(PR_SET_PDEATHSIG, SIGTERM); // in case that is killed all the same
    sigprocmask(SIG_SETMASK, program->signal_mask, NULL);
    execvpe(program->words[0], program->words, program->environment ?: environ);
    int cause = errno;
    dprintf(STDERR_FILENO, "can't run '%s': %s\n", program->words[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static _Noreturn void supervise(struct charge charge, const struct supervised *program)
{
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    pid_t group = program->shares_terminal ? getpgrp() : 0;
    (void)(program->shares_terminal ? setpgid(0, 0) : setsid());
    prctl(PR_SET_NAME, "supervisor"); // so that killing its owner by name spares it
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    charge.children_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (charge.children_fd < 0 || !take_order(charge.owner_fd))
        _exit(0);
    charge.start_ns = clock_now_ns();
    charge.first = fork();
    if (charge.first < 0)
        _exit(0);
    if (!charge.first)
        run_program(program, group);

    struct pollfd fds[] = {{charge.owner_fd, POLLIN}, {charge.children_fd, POLLIN}};
    while (!fds[0].revents) {
        reap(&charge);
        poll(fds, COUNT_OF(fds), -1);
    }
    end_descendants(&charge, take_order(charge.owner_fd) ? GRACE_NS : ABANDONED_GRACE_NS);
    _exit(0);
}

// In the owner's process.

struct error *supervisor_open(struct supervisor *supervisor, const struct supervised *program)
{
    if (!proc_has_own_ids())
        return error_new("/proc doesn't show this container's processes, so those of '%s' can't "
                         "be followed",
                         program->words[0]);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno("can't start a process");
    (void)signal(SIGCHLD, SIG_DFL); // while that is ignored, a child leaves no status
    pid_t pid = fork();
    if (!pid) {
        take_streams(program->streams, ends[1]);
        supervise((struct charge){.owner_fd = ends[1], .end = program->end}, program);
    }
    struct error *err = pid < 0 ? error_from_errno("can't start a process") : NULL;
    close(ends[1]);
    if (err)
        close(ends[0]);
    else
        *supervisor = (struct supervisor){pid, ends[0]};
    return err;
}

void supervisor_start(struct supervisor *supervisor)
{
    supervisor->was_started = send_order(supervisor->fd);
}

bool supervisor_await(struct supervisor *supervisor, int timeout_ms)
{
    if (supervisor->has_ended || poll(&(struct pollfd){supervisor->fd, POLLIN}, 1, timeout_ms) <= 0)
        return supervisor->has_ended;
    struct child_exit *end = &supervisor->end;
    if (recv(supervisor->fd, end, sizeof *end, MSG_WAITALL) != sizeof *end)
        *end = (struct child_exit){.status = STATUS_CANNOT_RUN}; // the supervisor itself is gone
    return supervisor->has_ended = true;
}

void supervisor_list(const struct supervisor *supervisor, id_list *pids)
{
    CLEANUP(id_list_deinit) id_list family = {0};
    proc_list_family((uint32_t)supervisor->pid, &family);
    for (size_t i = 1; i < family.len; i++)
        if (proc_is_alive(family.items[i]))
            VEC_PUSH(pids, family.items[i]);
}

int64_t supervisor_cpu_ns(const struct supervisor *supervisor)
{
    CLEANUP(id_list_deinit) id_list family = {0};
    proc_list_family((uint32_t)supervisor->pid, &family);
    int64_t sum_ns = 0;
    struct process_times times;
    for (size_t i = 0; i < family.len; i++)
        if (proc_read_times(family.items[i], &times))
            sum_ns += times.children_ns + (i ? times.own_ns : 0);
    return sum_ns;
}

void supervisor_close(struct supervisor *supervisor)
{
    if (!supervisor->pid)
        return;
    if (supervisor->was_started)
        send_order(supervisor->fd);
    shutdown(supervisor->fd, SHUT_WR);
    while (waitpid(supervisor->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(supervisor->fd);
    supervisor->pid = 0;
}
