#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/clock.h"
#include "record/proc.h"

// Returns 0 or an errno.
static int check_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, X_OK) < 0)
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

// Searches as execvp will, so that a mistyped command is found out before a file is replaced.
static int check_program(const char *name)
{
    const char *folders = getenv("PATH");
    if (strchr(name, '/') || !*name)
        return check_runnable(name);
    if (!folders)
        return 0;
    AUTO_FREE char *ended = memory_printf("%s:", folders);
    int cause = ENOENT;
    for (struct str rest = str_of(ended); rest.len && cause;) {
        struct str folder = str_take_until(&rest, ':');
        AUTO_FREE char *path =
            memory_printf("%.*s%s%s", STR_ARGS(folder), folder.len ? "/" : "", name);
        int outcome = check_runnable(path);
        if (!outcome || (outcome == EACCES && access(path, F_OK) == 0))
            cause = outcome;
    }
    return cause;
}

static struct error *start_error(struct child *child, int cause)
{
    child->ending =
        (struct child_ending){.status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN};
    if (cause == ENOENT && !strchr(child->name, '/') && !check_runnable(child->name))
        return error_new(ERROR_USAGE, "'%s' is not on PATH; did you mean './%s'?", child->name,
                         child->name);
    errno = cause;
    return error_from_errno("can't run '%s'", child->name);
}

// The gate carries a byte to say "go", and back an errno if exec fails.
static _Noreturn void run_when_released(int gate, char *const *program,
                                        struct child_streams streams, const sigset_t *signal_mask)
{
    int wanted[] = {streams.input, streams.output, streams.errors};
    for (int fd = 0; fd < (int)COUNT_OF(wanted); fd++)
        if (wanted[fd])
            dup2(wanted[fd], fd);
    char go;
    if (read(gate, &go, 1) == 1) {
        sigprocmask(SIG_SETMASK, signal_mask, NULL);
        execvp(program[0], program);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

// The recorder's own thread may be busy when the command ends, and would see it late.
static void *watch(void *argument)
{
    struct child *child = argument;
    siginfo_t info;
    while (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    child->end_ns = clock_now_ns();
    eventfd_write(child->ended_fd, 1);
    return NULL;
}

struct error *child_hold(struct child *child, char *const *program, struct child_streams streams,
                         const sigset_t *signal_mask)
{
    *child = (struct child){.name = program[0], .gate_fd = -1, .ended_fd = -1};
    int cause = check_program(program[0]);
    if (cause)
        return start_error(child, cause);
    int gate[2];
    if ((child->ended_fd = eventfd(0, EFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
        return error_from_errno("can't start a process");
#ifdef __GLIBC__
    malloc_trim(0); // Linux counts the heap that a child is forked with towards its peak memory
#endif
    (void)signal(SIGCHLD, SIG_DFL); // while that is ignored, a child leaves no status
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[0]);
        run_when_released(gate[1], program, streams, signal_mask);
    }
    child->pid = MAX(pid, 0);
    child->gate_fd = gate[0];
    cause = pid < 0 ? errno : pthread_create(&child->watcher, NULL, watch, child);
    close(gate[1]);
    child->is_watched = !cause;
    errno = cause;
    return cause ? error_from_errno("can't start a process") : NULL;
}

struct error *child_release(struct child *child)
{
    int cause;
    child->start_ns = clock_now_ns();
    if (send(child->gate_fd, "", 1, MSG_NOSIGNAL) < 0 ||
        recv(child->gate_fd, &cause, sizeof cause, MSG_WAITALL) != sizeof cause)
        return NULL;
    child_reap(child);
    return start_error(child, cause);
}

void child_signal(const struct child *child, int signal)
{
    CLEANUP(id_list_deinit) id_list family = {0};
    if (child->pid)
        proc_list_family((uint32_t)child->pid, &family);
    VEC_EACH (pid, &family)
        kill((pid_t)*pid, signal);
}

static int64_t nanoseconds_of(struct timeval time)
{
    return time.tv_sec * SECOND_NS + time.tv_usec * 1000;
}

void child_reap(struct child *child)
{
    if (child->is_watched)
        pthread_join(child->watcher, NULL);
    child->is_watched = false;
    int status = 0;
    struct rusage usage = {0};
    while (wait4(child->pid, &status, 0, &usage) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->ending = (struct child_ending){
        .status = signal ? STATUS_SIGNALLED + signal : WEXITSTATUS(status),
        .signal = signal,
        .wall_ns = child->end_ns - child->start_ns,
        .cpu_ns = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime),
        .kernel_ns = nanoseconds_of(usage.ru_stime),
        .peak_bytes = (int64_t)usage.ru_maxrss * 1024,
    };
}

void child_deinit(struct child *child)
{
    if (!child->name)
        return;
    close(child->gate_fd);
    if (child->pid)
        child_reap(child);
    close(child->ended_fd);
    *child = (struct child){0};
}
