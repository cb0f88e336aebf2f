#include "experiment/server.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "experiment/runner.h"
#include "io/file.h"
#include "io/output.h"
#include "record/preload/probes.h"
#include "record/process/proc.h"
#include "record/process/shell.h"
#include "record/process/supervisor.h"
#include "record/recording_file.h"
#include "record/runtimes/runtimes.h"
#include "text/secrets.h"

// These are rules of thumb. A server is idle while no thread of it is ready to run, and it uses
// less than a twentieth of a CPU. Where that is the only sign that it is ready, it must last
// longer.
#define LOOK_INTERVAL_NS (20 * MILLISECOND_NS)
#define IDLE_AS_READY_NS (250 * MILLISECOND_NS)
#define MAX_SETTLING_NS SECOND_NS
enum { IDLE_PART = 20 };

// A load notices that its server has died a moment before the supervisor does.
enum { DEATH_NOTICE_MS = 200 };

struct server_run {
    struct runner *runner;
    const struct server_options *options;
    const char *name;
    struct supervisor preparation, server, load;
    struct runtimes *runtimes; // that asked the server for perf maps, and will remove them; or NULL
    struct probes *probes;     // whose library the server has; or NULL
    int output_fd;             // the server's; 0 if there is none yet
    id_list pids;
    int64_t start_cpu_ns, cpu_ns;
};

static void server_run_deinit(struct server_run *run)
{
    supervisor_close(&run->load);
    runtimes_preview_command(run->runtimes, &run->server);
    supervisor_close(&run->server);
    supervisor_close(&run->preparation);
    runtimes_free(run->runtimes);
    probes_free(run->probes);
    if (run->output_fd)
        close(run->output_fd);
    VEC_FREE(&run->pids);
}

// Makes the server's output the one that is shown, followed by any that `label` introduces.
static struct error *blame_server(const struct server_run *run, const char *label,
                                  struct error *err)
{
    CLEANUP(buffer_deinit) struct buffer text = {0}, other = {0};
    output_read_end(run->output_fd, &text);
    if (label)
        runner_read_output(run->runner, &other);
    if (other.len) {
        bool ends_line = !text.len || str_ends_with(buffer_str(&text), "\n");
        buffer_printf(&text, "%s[the last output of %s]\n", ends_line ? "" : "\n", label);
        buffer_add(&text, buffer_str(&other));
    }
    if (ftruncate(run->runner->streams.errors, 0) == 0)
        fd_write_all(run->runner->streams.errors, buffer_str(&text));
    return error_as(ERROR_COMMAND_FAILED, err);
}

static struct error *check_server(struct server_run *run, int wait_ms, const char *when)
{
    TRY(runner_check_signals(run->runner));
    if (!supervisor_await(&run->server, wait_ms))
        return NULL;
    const struct child_exit *end = &run->server.end;
    return blame_server(
        run, NULL,
        end->signal
            ? error_new("the server %s was ended by signal %d (%s) %s", run->name, end->signal,
                        strsignal(end->signal), when)
            : error_new("the server %s ended with status %d %s", run->name, end->status, when));
}

// Sleeps until `until_ns`, or until `fd` is readable. A signal or the server's end is an error.
static struct error *wait_while_starting(struct server_run *run, int fd, int64_t until_ns)
{
    struct pollfd fds[] = {
        {fd, POLLIN}, {run->server.fd, POLLIN}, {run->runner->signals.fd, POLLIN}};
    int64_t left_ms = (until_ns - clock_now_ns()) / MILLISECOND_NS + 1;
    poll(fds, COUNT_OF(fds), (int)MIN(MAX(left_ms, 0), INT32_MAX));
    runtimes_preview_command(run->runtimes, &run->server);
    return check_server(run, 0, "before its load began");
}

// Holds a shell command ready to start, with the runner's streams.
static struct error *open_client(const struct server_run *run, const char *text,
                                 struct supervisor *client)
{
    const struct runner *runner = run->runner;
    if (ftruncate(runner->streams.errors, 0) < 0)
        return error_from_errno("%s: can't write", runner->temp_dir);
    CLEANUP(shell_call_deinit) struct shell_call shell;
    shell_call_init(&shell, text);
    return supervisor_open(
        client, &(struct supervised){shell.words, runner->streams, &runner->signals.old_mask,
                                     .shares_terminal = client == &run->preparation});
}

static struct error *blame_client(enum setting setting, const char *text,
                                  const struct child_exit *end)
{
    AUTO_FREE char *shown = secrets_masked(text);
    AUTO_FREE char *name = memory_printf("%s: '%s'", setting_name(setting), shown);
    return command_failure(name, end);
}

// What it leaves running, such as a database, lasts until the server has been stopped.
static struct error *prepare(struct server_run *run, const char *text)
{
    TRY(open_client(run, text, &run->preparation));
    supervisor_start(&run->preparation);
    for (bool has_ended = false; !has_ended;) {
        struct pollfd fds[] = {{run->preparation.fd, POLLIN}, {run->runner->signals.fd, POLLIN}};
        poll(fds, COUNT_OF(fds), -1);
        has_ended = supervisor_await(&run->preparation, 0);
        TRY(runner_check_signals(run->runner));
    }
    return blame_client(SETTING_PREPARE, text, &run->preparation.end);
}

static struct error *probe_until(struct server_run *run, int64_t deadline_ns, bool *is_ready)
{
    while (clock_now_ns() < deadline_ns) {
        CLEANUP(supervisor_close) struct supervisor probe = {0};
        TRY(open_client(run, run->options->ready, &probe));
        supervisor_start(&probe);
        while (!supervisor_await(&probe, 0) && clock_now_ns() < deadline_ns)
            TRY(wait_while_starting(run, probe.fd, deadline_ns));
        if ((*is_ready = probe.has_ended && !probe.end.status))
            break;
        // Waiting won't install a missing program.
        if (probe.end.status == STATUS_NOT_FOUND)
            return blame_client(SETTING_READY, run->options->ready, &probe.end);
        TRY(wait_while_starting(run, -1, clock_now_ns() + LOOK_INTERVAL_NS));
    }
    return NULL;
}

static bool has_running_thread(const id_list *pids)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct thread_status status;
    VEC_EACH (pid, pids) {
        CLEANUP(id_list_deinit) id_list tids = {0};
        proc_list_threads(*pid, &tids);
        VEC_EACH (tid, &tids)
            if (proc_read_thread(*pid, *tid, &text, &status) && strchr("RD", status.state))
                return true;
    }
    return false;
}

// Also lists the server's processes, as of the last look.
static struct error *await_idleness(struct server_run *run, int64_t length_ns, int64_t deadline_ns,
                                    bool *is_idle)
{
    int64_t busy_ns = clock_now_ns(), busy_cpu_ns = supervisor_cpu_ns(&run->server);
    do {
        TRY(wait_while_starting(run, -1, clock_now_ns() + LOOK_INTERVAL_NS));
        run->pids.len = 0;
        supervisor_list(&run->server, &run->pids);
        int64_t cpu_ns = supervisor_cpu_ns(&run->server);
        if (has_running_thread(&run->pids) || cpu_ns - busy_cpu_ns > length_ns / IDLE_PART) {
            busy_ns = clock_now_ns();
            busy_cpu_ns = cpu_ns;
        }
        *is_idle = clock_now_ns() - busy_ns >= length_ns;
    } while (!*is_idle && clock_now_ns() < deadline_ns);
    return NULL;
}

// A server may answer before it has finished starting, so it gets a moment to settle as well.
static struct error *await_readiness(struct server_run *run)
{
    const char *probe = run->options->ready;
    int64_t timeout_ns = run->options->ready_timeout_ns ?: DEFAULT_READY_TIMEOUT_NS;
    int64_t deadline_ns = clock_now_ns() + MIN(timeout_ns, INT64_MAX / 2);
    bool is_ready = false;
    TRY(probe ? probe_until(run, deadline_ns, &is_ready)
              : await_idleness(run, IDLE_AS_READY_NS, deadline_ns, &is_ready));
    if (is_ready && probe)
        return await_idleness(run, LOOK_INTERVAL_NS, clock_now_ns() + MAX_SETTLING_NS, &is_ready);
    if (is_ready)
        return NULL;
    const char *ready = setting_name(SETTING_READY);
    return blame_server(
        run, probe ? ready : NULL,
        error_new("the server %s was not ready after %g s: %s%s%s; %s allows longer", run->name,
                  (double)timeout_ns / SECOND_NS, probe ? "" : "it never fell idle, and no ", ready,
                  probe ? " never succeeded" : " tests it", setting_name(SETTING_READY_TIMEOUT)));
}

// Linux keeps each process's peak, and starts afresh when "5" is written to this file.
static void reset_peak_memory(uint32_t pid)
{
    AUTO_FREE char *path = memory_printf("/proc/%" PRIu32 "/clear_refs", pid);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    fd_write_all(fd, STR("5"));
    close(fd);
}

// That of the largest process, as for any other command.
static int64_t read_peak_memory(const struct supervisor *server)
{
    CLEANUP(id_list_deinit) id_list pids = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    supervisor_list(server, &pids);
    int64_t peak_kib = 0, kib;
    VEC_EACH (pid, &pids) {
        const char *line = proc_read_process(*pid, "status", &text)
                               ? strstr(buffer_c_str(&text), "\nVmHWM:")
                               : NULL;
        struct str rest = str_of(line ? line + strlen("\nVmHWM:") : "");
        if (number_parse_int(str_take_word(&rest), &kib))
            peak_kib = MAX(peak_kib, kib);
    }
    return peak_kib * 1024;
}

static void start_load(void *untyped)
{
    struct server_run *run = untyped;
    supervisor_start(&run->load);
}

static struct error *finish_load(void *untyped, struct profile *profile)
{
    struct server_run *run = untyped;
    const struct record_outcome *outcome = &run->runner->outcome;
    bool has_ended = supervisor_await(&run->load, 0);
    run->cpu_ns = MAX(supervisor_cpu_ns(&run->server) - run->start_cpu_ns, 0);
    struct child_exit sum = {.wall_ns = has_ended ? run->load.end.wall_ns : outcome->duration_ns,
                             .cpu_ns = run->cpu_ns,
                             .peak_bytes = read_peak_memory(&run->server)};
    bool is_sound = has_ended ? !run->load.end.status : outcome->ran_out_of_time;
    TRY(check_server(run, is_sound && sum.peak_bytes ? 0 : DEATH_NOTICE_MS, "under load"));
    if (run->load.end.status)
        return blame_client(SETTING_LOAD, run->options->load, &run->load.end);
    if (!is_sound)
        return blame_server(run, NULL,
                            error_new("the server %s replaced all its processes under load, so "
                                      "the recording ended early",
                                      run->name));
    profile_note_resources(profile, &sum);
    return NULL;
}

static struct error *start_server(struct server_run *run, const struct record_request *request)
{
    const struct runner *runner = run->runner;
    AUTO_FREE char *path = memory_printf("%s/server-output", runner->temp_dir);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return error_from_errno("%s: can't open", path);
    run->output_fd = fd;
    CLEANUP(environment_deinit) struct environment environment = {0};
    run->runtimes = record_request_has_runtimes(request) ? runtimes_new(NULL, NULL) : NULL;
    runtimes_prepare(run->runtimes, request->program, &environment);
    TRY(probes_new(request, &run->probes));
    probes_prepare(run->probes, "LD_PRELOAD", &environment);
    struct supervised server = {request->program,
                                {runner->streams.input, fd, fd},
                                &runner->signals.old_mask,
                                ENDS_WITH_LAST,
                                environment_entries(&environment)};
    TRY(supervisor_open(&run->server, &server));
    supervisor_start(&run->server);
    return await_readiness(run);
}

struct error *server_record(struct runner *runner, struct record_request request, const char *name,
                            struct context *context)
{
    TRY(runner_check_signals(runner));
    const struct runner_options *common = runner->options;
    size_t variant = request.place.variant - 1;
    AUTO_FREE char *load = lineup_fill(common->lineup, variant, common->server.load);
    AUTO_FREE char *ready = lineup_fill(common->lineup, variant, common->server.ready);
    struct server_options options = {load, ready, common->server.ready_timeout_ns};
    CLEANUP(server_run_deinit) struct server_run run = {runner, &options, name};
    AUTO_FREE char *preparation = lineup_fill(common->lineup, variant, common->prepare);
    if (preparation)
        TRY(prepare(&run, preparation));
    TRY(start_server(&run, &request));
    if (!run.pids.len) // which the recorder would take for its own command
        return check_server(&run, DEATH_NOTICE_MS, "before its load began")
                   ?: error_new("the server %s has no process to record", name);
    TRY(open_client(&run, run.options->load, &run.load));
    VEC_EACH (pid, &run.pids)
        reset_peak_memory(*pid);
    run.start_cpu_ns = supervisor_cpu_ns(&run.server);

    request.described = request.described ?: request.program;
    request.program = NULL;
    request.target.pids = run.pids;
    request.load = &(struct record_load){start_load, run.load.fd, finish_load, &run, run.probes};
    struct error *err = runner_record_patiently(runner, request, name, context);
    if (err && !run.load.was_started) {
        struct error *cause = check_server(&run, DEATH_NOTICE_MS, "before its load began");
        if (cause)
            error_free(err);
        return cause ?: err;
    }
    // A server that is left over from elsewhere may hold the port, and answer in its place.
    if (!err && run.cpu_ns < run.load.end.wall_ns / 1000)
        warnings_add(&context->warnings, WARNING_DOUBT,
                     "the server %s did next to nothing under load; does %s reach another one?",
                     name, setting_name(SETTING_LOAD));
    return err;
}
