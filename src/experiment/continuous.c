#include "experiment/continuous.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/scores.h"
#include "record/clock.h"
#include "record/commit.h"
#include "record/metrics/collector.h"
#include "record/process/proc.h"
#include "record/process/supervisor.h"
#include "record/runtimes/runtimes.h"

#define LOOK_INTERVAL_NS (200 * MILLISECOND_NS) // at whether the recorded processes are still there
#define RETRY_NS SECOND_NS                      // after a stretch that could not begin

// While this many are still at work, the current stretch goes on.
enum { MAX_STRETCHES = 4 };

enum stretch_status { STRETCH_STORED, STRETCH_EMPTY, STRETCH_FAILED };

struct session {
    const struct continuous_plan *plan;
    struct record_request request; // of each stretch, but for its processes
    const struct record_target *target;
    struct continuous_outcome *outcome;
    struct context *context;
    struct signals signals;
    struct supervisor command;
    struct runtimes *runtimes; // that prepared the command's environment; or NULL

    id_list stretches; // their processes
    int current_fd;    // closing it ends the current stretch; 0 if there is none
    bool has_begun;
};

// ---- In a stretch's process.

struct stretch {
    const struct session *session;
    int fd; // gets the time when recording begins, and gives the time when the next stretch did
    struct context context;
    int64_t begun_ns;
    struct load_options load; // with the time between those two
};

static void say_begun(void *untyped)
{
    struct stretch *stretch = untyped;
    stretch->begun_ns = clock_now_ns();
    send(stretch->fd, &stretch->begun_ns, sizeof stretch->begun_ns, MSG_NOSIGNAL);
}

// On a busy machine, two stretches can overlap for long. Each keeps only its own part.
static struct error *set_bounds(void *untyped, struct profile *profile)
{
    struct stretch *stretch = untyped;
    int64_t end_ns, start_ns = profile->samples.start_ns;
    if (recv(stretch->fd, &end_ns, sizeof end_ns, MSG_DONTWAIT) != sizeof end_ns)
        end_ns = clock_now_ns();
    stretch->load.view.time =
        (struct time_range){true, stretch->begun_ns - start_ns, end_ns - start_ns};
    profile_set_number_metadata(profile, STR(META_DURATION), end_ns - stretch->begun_ns,
                                STR(UNIT_NANOSECONDS));
    profile_set_number_metadata(profile, STR(META_FIXED_LENGTH), 1, STR(UNIT_COUNT));
    return NULL;
}

static struct error *put_in_spool(void *untyped, const struct parcel *parcel)
{
    struct stretch *stretch = untyped;
    return spool_put(stretch->session->plan->spool, parcel, &stretch->context.warnings);
}

static struct error *record_stretch(struct stretch *stretch, struct record_request request,
                                    struct signals *signals)
{
    int fd = memfd_create("recording", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno("can't make room for the recording");
    CLEANUP(source_list_deinit) struct source_list sources = {0};
    struct source source = source_of_descriptor(fd, "the recording");
    VEC_PUSH(&sources.descriptors, fd);
    VEC_PUSH(&sources.list, &source);
    AUTO_FREE char *path = memory_printf("/proc/self/fd/%d", fd);
    request.path = path;
    request.load = &(struct record_load){say_begun, stretch->fd, set_bounds, stretch};

    struct record_outcome outcome;
    struct warnings *warnings = &stretch->context.warnings;
    TRY(recorder_run(&request, signals, &outcome, &stretch->context));
    // Advice would be the same each time, and fill the log.
    for (size_t i = warnings->list.len; stretch->session->has_begun && i--;)
        if (warnings->list.items[i].kind != WARNING_LOSS) {
            free(warnings->list.items[i].message);
            warnings->list.items[i] = warnings->list.items[--warnings->list.len];
        }
    return load_parcels(&sources, &stretch->load, stretch->session->plan->tags, put_in_spool,
                        stretch, &stretch->context);
}

// Returns whether there were any.
static bool drop_ended(id_list *pids)
{
    size_t count = pids->len;
    pids->len = 0;
    for (size_t i = 0; i < count; i++)
        if (proc_is_alive(pids->items[i]))
            pids->items[pids->len++] = pids->items[i];
    return pids->len < count;
}

static _Noreturn void run_stretch(struct session *session, id_list pids, int fd)
{
    if (session->current_fd)
        close(session->current_fd);
    if (session->command.pid)
        close(session->command.fd);
    struct stretch stretch = {
        session, fd, {session->context->limits, 1}, .load.shows_health = true};
    struct record_request request = session->request;
    request.target.pids = pids;
    struct error *err = record_stretch(&stretch, request, &session->signals);
    while (err && !stretch.begun_ns && drop_ended(&request.target.pids)) { // since they were listed
        error_free(err);
        err = request.target.pids.len ? record_stretch(&stretch, request, &session->signals)
                                      : error_as(ERROR_NO_SAMPLES, error_new("all have ended"));
    }
    close(fd);
    enum stretch_status status = !err                              ? STRETCH_STORED
                                 : error_is(err, ERROR_NO_SAMPLES) ? STRETCH_EMPTY
                                                                   : STRETCH_FAILED;
    const struct continuous_plan *plan = session->plan;
    plan->report(plan->arg, &stretch.context.warnings, status == STRETCH_FAILED ? err : NULL);
    signals_close(&session->signals);
    spool_send(plan->spool, &stretch.context.warnings);
    plan->report(plan->arg, &stretch.context.warnings, NULL);
    _exit((int)status);
}

// ---- In the first process.

static void list_targets(const struct session *session, id_list *pids)
{
    // The supervisor has yet to start the command, so that is recorded from its first instruction.
    if (target_is_command(session->target) && !session->command.was_started)
        VEC_PUSH(pids, (uint32_t)session->command.pid);
    else if (target_is_command(session->target))
        supervisor_list(&session->command, pids);
    VEC_EACH (pid, &session->target->pids)
        if (proc_is_alive(*pid))
            proc_list_family(proc_process_of(*pid), pids);
}

static void end_current_stretch(struct session *session)
{
    if (session->current_fd)
        close(session->current_fd);
    session->current_fd = 0;
}

// Without a current stretch afterwards, the new one has failed, or had nothing to record.
static struct error *begin_stretch(struct session *session)
{
    CLEANUP(id_list_deinit) id_list pids = {0};
    list_targets(session, &pids);
    if (!pids.len && !session->target->is_machine)
        return NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno("can't start a process");
    pid_t pid = fork();
    if (!pid) {
        close(ends[0]);
        run_stretch(session, pids, ends[1]);
    }
    struct error *err = pid < 0 ? error_from_errno("can't start a process") : NULL;
    if (!err)
        VEC_PUSH(&session->stretches, (uint32_t)pid);
    close(ends[1]);
    int64_t begun_ns;
    bool has_begun = recv(ends[0], &begun_ns, sizeof begun_ns, MSG_WAITALL) == sizeof begun_ns;
    if (has_begun && session->current_fd)
        send(session->current_fd, &begun_ns, sizeof begun_ns, MSG_NOSIGNAL);
    end_current_stretch(session);
    if (has_begun)
        session->current_fd = ends[0];
    else
        close(ends[0]);
    session->has_begun |= has_begun;
    return err;
}

static void reap_stretches(struct session *session, int flags)
{
    for (size_t i = session->stretches.len; i--;) {
        int status = 0;
        if (!waitpid((pid_t)session->stretches.items[i], &status, flags))
            continue;
        session->stretches.items[i] = session->stretches.items[--session->stretches.len];
        session->outcome->runs += WIFEXITED(status) && WEXITSTATUS(status) == STRETCH_STORED;
        session->outcome->has_failed |= !WIFEXITED(status) || WEXITSTATUS(status) > STRETCH_EMPTY;
        if (WIFSIGNALED(status)) {
            struct error *err = error_new("the recorder of a stretch was ended by signal %d (%s)",
                                          WTERMSIG(status), strsignal(WTERMSIG(status)));
            session->plan->report(session->plan->arg, &session->context->warnings, err);
            error_free(err);
        }
    }
}

static struct error *hold_command(struct session *session, char *const *program)
{
    int cause = child_check_program(program[0]);
    if (cause) {
        session->outcome->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
        errno = cause;
        return error_as(ERROR_CANNOT_START, error_from_errno("can't run '%s'", program[0]));
    }
    CLEANUP(environment_deinit) struct environment environment = {0};
    if (!session->target->pids.len && !session->request.options->omits_runtimes)
        session->runtimes = runtimes_new(NULL, NULL);
    runtimes_prepare(session->runtimes, program, &environment);
    struct supervised command = {program,
                                 {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                 &session->signals.old_mask,
                                 ENDS_WITH_LAST,
                                 environment_entries(&environment),
                                 .shares_terminal = true};
    return supervisor_open(&session->command, &command);
}

// Sleeps until `until_ns` at most. Returns whether there is still something to record.
static bool await_news(struct session *session, int64_t until_ns)
{
    struct supervisor *command = &session->command;
    struct pollfd fds[] = {{session->signals.fd, POLLIN},
                           {command->pid ? command->fd : -1, POLLIN}};
    int64_t left_ns = MIN(until_ns - clock_now_ns(), LOOK_INTERVAL_NS);
    poll(fds, COUNT_OF(fds), (int)(MAX(left_ns, 0) / MILLISECOND_NS) + 1);
    reap_stretches(session, WNOHANG);
    if (command->pid && supervisor_await(command, 0)) {
        session->outcome->status = command->end.status;
        return false;
    }
    bool has_target = !session->target->pids.len;
    VEC_EACH (pid, &session->target->pids)
        has_target |= proc_is_alive(*pid);
    return has_target && !signals_have_come(&session->signals);
}

static struct error *record_stretches(struct session *session, int64_t duration_ns)
{
    TRY(begin_stretch(session));
    if (!session->has_begun)
        return NULL;
    if (session->command.pid)
        supervisor_start(&session->command);
    int64_t every_ns = MIN(session->plan->every_ns, INT64_MAX / 4), start_ns = clock_now_ns();
    int64_t end_ns = duration_ns ? start_ns + MIN(duration_ns, INT64_MAX / 4) : INT64_MAX;
    int64_t next_ns = start_ns + every_ns;
    while (await_news(session, MIN(next_ns, end_ns)) && clock_now_ns() < end_ns) {
        if (clock_now_ns() < next_ns)
            continue;
        runtimes_preview_command(session->runtimes, &session->command);
        struct error *err = session->stretches.len < MAX_STRETCHES ? begin_stretch(session) : NULL;
        if (err) // a shortage that may well pass
            session->plan->report(session->plan->arg, &session->context->warnings, err);
        error_free(err);
        int64_t now_ns = clock_now_ns();
        next_ns = session->current_fd ? now_ns + every_ns - (now_ns - start_ns) % every_ns
                                      : now_ns + MIN(every_ns, RETRY_NS);
    }
    return NULL;
}

static void session_close(struct session *session)
{
    end_current_stretch(session);
    runtimes_preview_command(session->runtimes, &session->command);
    supervisor_close(&session->command);
    signals_close(&session->signals); // so that a user need not wait for a store that hangs
    reap_stretches(session, 0);
    runtimes_free(session->runtimes);
    VEC_FREE(&session->stretches);
    if (session->has_begun) // the last stretch may have left its run to another's process
        spool_send(session->plan->spool, &session->context->warnings);
}

struct error *continuous_record(const struct continuous_plan *plan, struct record_request request,
                                struct continuous_outcome *outcome, struct context *context)
{
    *outcome = (struct continuous_outcome){0};
    VEC_EACH (pid, &request.target.pids)
        if (!proc_is_alive(*pid))
            return error_new("there is no process %" PRIu32, *pid);
    // The rest would not be kept.
    struct record_options options = *request.options;
    options.collected = COLLECT_STACKS;
    TRY(collectors_parse(STR(COLLECTOR_MACHINE), &options.collected));
    options.omits_source = true;
    options.duration_ns = 0;
    commit_at_head();
    (void)signal(SIGCHLD, SIG_DFL); // while that is ignored, a child leaves no status

    CLEANUP(session_close)
    struct session session = {plan, request, &request.target, outcome, context};
    session.request.options = &options;
    session.request.program = NULL;
    session.request.described = target_is_command(&request.target) ? request.program : NULL;
    TRY(signals_open(&session.signals));
    if (request.program)
        TRY(hold_command(&session, request.program));
    return record_stretches(&session, request.options->duration_ns);
}
