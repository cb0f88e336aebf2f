#include "experiment/duet.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

// A worker says that it is ready, waits to be told to go, and then sends its warnings and its end.
// If it fails, the end can come at any point.
enum message_type { MESSAGE_READY, MESSAGE_GO, MESSAGE_WARNING, MESSAGE_SUCCESS, MESSAGE_ERROR };

struct message {
    enum message_type type;
    int kind; // of the warning or the error
    char text[4096];
};

struct worker {
    pid_t pid;
    int socket, output;
    int cpu;
};

static void say(int socket, enum message_type type, int kind, const char *text)
{
    struct message message = {type, kind};
    memcpy(message.text, text, strnlen(text, sizeof message.text - 1));
    send(socket, &message, sizeof message, MSG_NOSIGNAL);
}

static bool hear(int socket, struct message *message)
{
    ssize_t size;
    while ((size = recv(socket, message, sizeof *message, 0)) < 0 && errno == EINTR)
        continue;
    return size == sizeof *message;
}

// In the worker.

static struct error *take_place(void *untyped, pid_t command)
{
    const struct worker *worker = untyped;
    cpu_set_t shared, others;
    CPU_ZERO(&shared);
    CPU_SET((size_t)worker->cpu, &shared);
    if (sched_setaffinity(command, sizeof shared, &shared) < 0)
        return error_from_errno("can't keep the commands on CPU %d", worker->cpu);
    if (sched_getaffinity(0, sizeof others, &others) == 0) {
        CPU_CLR((size_t)worker->cpu, &others);
        sched_setaffinity(0, sizeof others, &others); // fails if there are no others
    }
    say(worker->socket, MESSAGE_READY, 0, "");
    struct message go;
    return hear(worker->socket, &go) ? NULL : error_new("the duet was called off");
}

static _Noreturn void work(struct runner *runner, struct worker *worker, struct duet_part part,
                           pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM); // which the recorder passes on to the command
    if (getppid() != parent)
        _exit(1);
    if (runner->streams.errors)
        dup3(worker->output, runner->streams.errors, O_CLOEXEC);
    struct warnings *warnings = &runner->context->warnings;
    size_t known = warnings->list.len;
    part.request.before_start = (struct start_hook){take_place, worker};
    struct error *err = runner_record(runner, part.request, part.text);
    for (size_t i = known; i < warnings->list.len; i++)
        say(worker->socket, MESSAGE_WARNING, (int)warnings->list.items[i].kind,
            warnings->list.items[i].message);
    if (err)
        say(worker->socket, MESSAGE_ERROR, (int)err->kind, err->message);
    else
        say(worker->socket, MESSAGE_SUCCESS, 0, "");
    _exit(0);
}

// In the parent.

struct duet {
    struct runner *runner;
    VEC(struct worker) workers;
};

// A worker that is still waiting to go never starts its command.
static void duet_close(struct duet *duet)
{
    VEC_EACH (worker, &duet->workers)
        shutdown(worker->socket, SHUT_RDWR);
    VEC_EACH (worker, &duet->workers) {
        while (worker->pid > 0 && waitpid(worker->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
        close(worker->socket);
        close(worker->output);
    }
    VEC_FREE(&duet->workers);
}

static struct error *start_worker(struct duet *duet, const struct duet_part *part, int cpu)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno("can't start a process");
    int output = memfd_create("output", MFD_CLOEXEC);
    pid_t parent = getpid();
    pid_t pid = output < 0 || fcntl(output, F_SETFL, O_APPEND) < 0 ? -1 : fork();
    if (!pid) {
        close(ends[0]);
        work(duet->runner, &(struct worker){0, ends[1], output, cpu}, *part, parent);
    }
    struct error *err = pid < 0 ? error_from_errno("can't start a process") : NULL;
    close(ends[1]);
    VEC_PUSH(&duet->workers, {pid, ends[0], output, cpu});
    return err;
}

// The terminal's signals reach the workers by themselves.
static void pass_on_signals(const struct duet *duet)
{
    for (struct caught_signal caught; signals_take(&duet->runner->signals, &caught);)
        VEC_EACH (worker, &duet->workers)
            if (!caught.is_from_terminal && worker->pid > 0)
                kill(worker->pid, caught.signal);
}

static void add_warning(struct warnings *warnings, const struct message *message)
{
    VEC_EACH (earlier, &warnings->list)
        if (!strcmp(earlier->message, message->text))
            return;
    warnings_add(warnings, (enum warning_kind)message->kind, "%s", message->text);
}

// Waits until the worker is ready, or has ended.
static struct error *await_worker(const struct duet *duet, const struct worker *worker)
{
    struct runner *runner = duet->runner;
    for (struct message message;;) {
        struct pollfd fds[] = {{worker->socket, POLLIN}, {runner->signals.fd, POLLIN}};
        poll(fds, COUNT_OF(fds), -1);
        pass_on_signals(duet);
        if (!fds[0].revents)
            continue;
        if (!hear(worker->socket, &message))
            return error_new("a recorder of the duet ended without a result");
        if (message.type == MESSAGE_WARNING) {
            add_warning(&runner->context->warnings, &message);
        } else if (message.type == MESSAGE_ERROR) {
            if (runner->streams.errors)
                dup3(worker->output, runner->streams.errors, O_CLOEXEC);
            return error_as((enum error_kind)message.kind, error_new("%s", message.text));
        } else {
            return NULL;
        }
    }
}

struct error *duet_record(struct runner *runner, const struct duet_part *parts, size_t count)
{
    CLEANUP(duet_close) struct duet duet = {runner};
    int cpu = sched_getcpu(); // one that is allowed, and that the kernel thought a good place
    if (cpu < 0)
        return error_from_errno("can't choose a CPU");
    (void)signal(SIGCHLD, SIG_DFL); // or a worker's id could pass to another process
    sampler_close(&runner->reserve.sampler);
    for (size_t i = 0; i < count; i++) {
        TRY(start_worker(&duet, &parts[i], cpu));
        TRY(await_worker(&duet, &VEC_LAST(&duet.workers)));
    }
    if (signals_have_come(&runner->signals))
        return error_as(ERROR_INTERRUPTED, error_new("interrupted"));
    VEC_EACH (worker, &duet.workers)
        say(worker->socket, MESSAGE_GO, 0, "");
    VEC_EACH (worker, &duet.workers)
        TRY(await_worker(&duet, worker));
    return NULL;
}
