#include "record/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/clock.h"
#include "record/process/proc.h"

#define LAUNCHER_NAME "scorch (launching)"

// Returns 0 or an errno.
static int check_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, X_OK) < 0)
        return errno;
    return S_ISREG(status.st_mode) ? 0 : EACCES;
}

// Searches as execvp will, so that a mistyped command is found out before a file is replaced.
int child_check_program(const char *name)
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
    child->exit_info =
        (struct child_exit){.status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN};
    if (cause == ENOENT && !strchr(child->name, '/') && !check_runnable(child->name))
        return error_as(ERROR_CANNOT_START, error_new("'%s' is not on PATH; did you mean './%s'?",
                                                      child->name, child->name));
    errno = cause;
    return error_as(ERROR_CANNOT_START, error_from_errno("can't run '%s'", child->name));
}

// The gate is a socket to the recorder, and carries three messages. First the recorder gets the
// child's id, or minus an errno. Then the child gets a signal mask, which tells it to go on. Last,
// the recorder gets an errno if the exec fails. The child's parent is the recorder, so this process
// can end at once.
static _Noreturn void launch(int gate, char *const *program)
{
    fcntl(gate, F_SETFD, FD_CLOEXEC);
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid) {
        pid = pid < 0 ? -errno : pid;
        send(gate, &pid, sizeof pid, MSG_NOSIGNAL);
        _exit(0);
    }
    sigset_t signal_mask;
    if (recv(gate, &signal_mask, sizeof signal_mask, MSG_WAITALL) == sizeof signal_mask) {
        sigprocmask(SIG_SETMASK, &signal_mask, NULL);
        const char *preload = getenv(CHILD_PRELOAD);
        if (preload && setenv("LD_PRELOAD", preload, true) == 0)
            unsetenv(CHILD_PRELOAD);
        execvp(program[0], program);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

void child_launch_if_asked(int argc, char **argv)
{
    int64_t gate;
    if (argc > 2 && !strcmp(argv[0], LAUNCHER_NAME) && number_parse_int(str_of(argv[1]), &gate))
        launch((int)gate, argv + 2);
}

static void take_descriptors(int gate, struct child_streams streams)
{
    int wanted[] = {streams.input, streams.output, streams.errors};
    for (int fd = 0; fd < (int)COUNT_OF(wanted); fd++)
        if (wanted[fd])
            dup2(wanted[fd], fd);
    fcntl(gate, F_SETFD, 0);
}

// Returns -1 if this program can't be run again. After fork, the recorder would take a fault on
// each page that it writes, and posix_spawn leaves two signals ignored for the command to inherit.
static pid_t run_copy(int gate, char **words, char **environment, struct child_streams streams)
{
    volatile bool has_failed = false;
    // NOLINTBEGIN(*-vfork,*.Vfork): the child only makes system calls, and sets the flag
    pid_t pid = vfork();
    if (!pid) {
        take_descriptors(gate, streams);
        execve("/proc/self/exe", words, environment);
        has_failed = true;
        _exit(0);
    }
    // NOLINTEND(*-vfork,*.Vfork)
    if (has_failed)
        waitpid(pid, NULL, 0);
    return has_failed ? -1 : pid;
}

// Linux counts the memory that a process is forked with towards its peak, even after an exec. So
// the child is forked by a fresh copy of this program, which holds next to nothing.
static pid_t start_launcher(const int gate[2], char *const *program, char **environment,
                            struct child_streams streams)
{
    AUTO_FREE char *gate_text = memory_printf("%d", gate[1]);
    size_t count = 0;
    while (program[count])
        count++;
    AUTO_FREE char **words = NEW(char *, count + 3);
    words[0] = LAUNCHER_NAME;
    words[1] = gate_text;
    memcpy(words + 2, program, (count + 1) * sizeof *program);
    // Without AT_BASE the program is the dynamic loader, run by hand.
    pid_t pid = getauxval(AT_BASE) ? run_copy(gate[1], words, environment, streams) : -1;
    if (pid > 0 || (pid = fork()))
        return pid;
    environ = environment;
    close(gate[0]);
    take_descriptors(gate[1], streams);
    launch(gate[1], program);
}

// Returns 0 or an errno.
static int await_launcher(struct child *child, pid_t launcher)
{
    while (waitpid(launcher, NULL, 0) < 0 && errno == EINTR)
        continue;
    pid_t pid;
    if (recv(child->gate_fd, &pid, sizeof pid, MSG_DONTWAIT) != sizeof pid)
        return ECHILD;
    child->pid = MAX(pid, 0);
    return MAX(-pid, 0);
}

// The recorder's own thread may be busy when the command ends, and would see it late. Orphans must
// not wait for that thread either, as a script may be waiting to see one go.
static void *watch(void *argument)
{
    struct child *child = argument;
    for (siginfo_t info;;) {
        if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT) < 0) {
            if (errno != EINTR)
                break;
        } else if (info.si_pid == child->pid) {
            break;
        } else {
            orphans_reap(&child->orphans, (uint32_t)info.si_pid);
        }
    }
    child->end_ns = clock_now_ns();
    if (!orphans_look(&child->orphans, (uint32_t)child->pid))
        eventfd_write(child->alone_fd, 1);
    eventfd_write(child->ended_fd, 1);
    return NULL;
}

struct error *child_hold(struct child *child, char *const *program, char **environment,
                         struct child_streams streams)
{
    child->name = program[0];
    child->gate_fd = child->ended_fd = child->alone_fd = -1;
    int cause = child_check_program(program[0]);
    if (cause)
        return start_error(child, cause);
    int gate[2];
    if ((child->ended_fd = eventfd(0, EFD_CLOEXEC)) < 0 ||
        (child->alone_fd = eventfd(0, EFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
        return error_from_errno("can't start a process");
    (void)signal(SIGCHLD, SIG_DFL); // while that is ignored, a child leaves no status
    child->gate_fd = gate[0];
    pid_t launcher = start_launcher(gate, program, environment, streams);
    cause = launcher < 0 ? errno : await_launcher(child, launcher);
    close(gate[1]);
    if (!cause)
        cause = pthread_create(&child->watcher, NULL, watch, child);
    child->is_watched = !cause;
    errno = cause;
    return cause ? error_from_errno("can't start a process") : NULL;
}

// Of the command's first thread.
static bool read_schedule(const struct child *child, struct thread_schedule *schedule)
{
    uint32_t pid = (uint32_t)child->pid;
    return proc_has_own_ids() && proc_read_schedule(pid, pid, schedule);
}

struct error *child_release(struct child *child, const sigset_t *signal_mask)
{
    int cause;
    struct thread_schedule early;
    if (read_schedule(child, &early))
        child->early_queue_ns = early.queue_ns;
    child->start_ns = clock_now_ns();
    if (send(child->gate_fd, signal_mask, sizeof *signal_mask, MSG_NOSIGNAL) < 0 ||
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

void child_await(struct child *child)
{
    if (child->is_watched)
        pthread_join(child->watcher, NULL);
    child->is_watched = false;
}

// The kernel forgets how long a thread waited once it is gone, so only the first one's wait is
// known. It stands for the command's if the others took at most this share of the CPU time. That
// allows for a runtime's helper threads, and is a rule of thumb.
static const double MAX_HELPER_SHARE = 0.1;

// The command's other threads and processes can have kept the first one waiting for no longer than
// they ran. The rest of its wait was for other programs.
static void find_queue_time(struct child *child, struct thread_schedule first)
{
    struct child_exit *end = &child->exit_info;
    int64_t helpers_ns = MAX(end->cpu_ns - first.run_ns, 0);
    end->has_queue_time = (double)helpers_ns <= MAX_HELPER_SHARE * (double)end->cpu_ns;
    int64_t queue_ns = first.queue_ns - child->early_queue_ns - helpers_ns;
    end->queue_ns = MAX(MIN(queue_ns, end->wall_ns - first.run_ns), 0);
}

// A command that gave up priority has brought its waiting on itself.
static bool has_lowered_priority(pid_t pid)
{
    return getpriority(PRIO_PROCESS, (id_t)pid) > getpriority(PRIO_PROCESS, (id_t)getpid()) ||
           (sched_getscheduler(pid) == SCHED_IDLE && sched_getscheduler(getpid()) != SCHED_IDLE);
}

void child_reap(struct child *child)
{
    child_await(child);
    struct thread_schedule first;
    bool has_schedule = read_schedule(child, &first) && !has_lowered_priority(child->pid);
    int status = 0;
    struct rusage rusage = {0};
    while (wait4(child->pid, &status, 0, &rusage) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    orphans_reap_ended(&child->orphans);
    struct cpu_usage own = cpu_usage_of(&rusage), adopted = child->orphans.usage;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->exit_info = (struct child_exit){
        .status = signal ? STATUS_SIGNALLED + signal : WEXITSTATUS(status),
        .signal = signal,
        .wall_ns = child->end_ns - child->start_ns,
        .cpu_ns = own.total_ns + adopted.total_ns,
        .kernel_ns = own.kernel_ns + adopted.kernel_ns,
        .peak_bytes = MAX(own.peak_bytes, adopted.peak_bytes),
    };
    if (has_schedule)
        find_queue_time(child, first);
}

void child_deinit(struct child *child)
{
    if (!child->name)
        return;
    close(child->gate_fd);
    if (child->pid)
        child_reap(child);
    close(child->ended_fd);
    close(child->alone_fd);
    orphans_deinit(&child->orphans);
    *child = (struct child){0};
}
