#include "record/recorder.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/number.h"
#include "record/clock.h"
#include "record/metrics/ticker.h"
#include "record/process/proc.h"
#include "record/recording_file.h"
#include "record/sampling/capabilities.h"
#include "record/sampling/stack_source.h"

#define NEVER INT64_MAX
#define SAVE_INTERVAL_NS SECOND_NS
#define SAVE_LAG_NS (50 * MILLISECOND_NS) // so that a save holds the tick of its own second
#define DEFAULT_TICK_NS SECOND_NS
#define CHECK_INTERVAL_NS (200 * MILLISECOND_NS) // for the end of processes that aren't sampled
#define GRACE_NS (5 * SECOND_NS)                 // for a command to end once it has been asked to
#define DOUBLE_PRESS_NS (2 * SECOND_NS)          // between two Ctrl-Cs that mean "really"

// What the loop does at set times, between decoding samples and passing on signals.
// The most urgent come first.
enum alarm { ALARM_DURATION, ALARM_KILL, ALARM_CHECK, ALARM_SAVE, ALARM_COUNT };

struct recorder {
    const struct record_request *request;
    struct signals *signals;
    struct record_outcome *outcome;
    struct warnings *warnings;

    struct child child;
    struct profile profile;
    struct recording_file file;
    id_list pids; // of the target; none for the machine
    bool is_recording;
    struct stack_source *stacks; // NULL while they aren't being recorded
    struct scheduler scheduler;
    struct ticker ticker;
    struct error *failure; // that ended the recording before the command

    int64_t alarms_ns[ALARM_COUNT];
    int64_t last_press_ns;
};

static void announce(const struct recorder *recorder, const char *news)
{
    if (recorder->request->announce)
        recorder->request->announce(recorder->request->arg, news);
}

static struct error *find_processes(struct recorder *recorder)
{
    const struct record_target *target = &recorder->request->target;
    if (target_is_command(target))
        VEC_PUSH(&recorder->pids, (uint32_t)recorder->child.pid);
    VEC_EACH (given, &target->pids) {
        uint32_t pid = proc_process_of(*given);
        if (pid == NO_ID)
            return error_new("there is no process %" PRIu32, *given);
        bool is_new = true;
        VEC_EACH (earlier, &recorder->pids)
            is_new &= *earlier != pid;
        if (is_new)
            VEC_PUSH(&recorder->pids, pid);
    }
    return NULL;
}

static struct error *start_collectors(struct recorder *recorder)
{
    const struct record_request *request = recorder->request;
    const struct record_options *options = request->options;
    struct host host = {"", recorder->pids, target_is_command(&request->target)};
    VEC_EACH (event, &options->events)
        host.samples_hardware |=
            event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT;
    struct schedule schedule = {record_options_choice(options), options->collected,
                                request->is_later_run, clock_now_ns};
    scheduler_init(&recorder->scheduler, schedule, &host, &recorder->profile.system);
    if (!recorder->scheduler.jobs.len) {
        scheduler_deinit(&recorder->scheduler);
        return NULL;
    }
    recorder->profile.system.interval_ns = options->interval_ns ?: DEFAULT_TICK_NS;
    recorder->ticker =
        (struct ticker){&recorder->scheduler, recorder->profile.system.interval_ns,
                        options->duration_ns, request->program ? recorder->child.ended_fd : -1};
    return ticker_start(&recorder->ticker);
}

// The collectors wait only for the encoding, and not for the disk.
static struct error *write_news(void *untyped)
{
    struct recorder *recorder = untyped;
    pthread_mutex_lock(&recorder->scheduler.lock);
    struct error *err = recording_file_take(&recorder->file, &recorder->profile);
    pthread_mutex_unlock(&recorder->scheduler.lock);
    return err ? err : recording_file_flush(&recorder->file);
}

static struct error *add_to_file(struct recorder *recorder)
{
    if (!recorder->request->path)
        return NULL;
    return scheduler_time(&recorder->scheduler, "file", PHASE_WRITE, write_news, recorder);
}

// The file is opened last, so that an earlier one stays if there is to be no recording.
static struct error *begin_recording(struct recorder *recorder)
{
    const struct record_request *request = recorder->request;
    struct profile *profile = &recorder->profile;
    profile_note_request(profile, request);
    TRY(find_processes(recorder));
    TRY(start_collectors(recorder));
    struct stack_request stacks = {request->options, &request->target, &request->symbols,
                                   &recorder->pids};
    if (request->path && record_options_choice(request->options) & COLLECT_STACKS)
        TRY(stack_source_new(&stacks, profile, recorder->warnings, &recorder->stacks));
    if (request->path)
        TRY(recording_file_open(&recorder->file, request->path));
    ticker_await_preparing(&recorder->ticker);
    file_shortage_foresee(recorder->warnings);
    TRY(add_to_file(recorder));
    profile->samples.start_ns =
        recorder->ticker.is_running ? ticker_begin(&recorder->ticker) : clock_now_ns();
    if (recorder->stacks)
        stack_source_start(recorder->stacks);
    else if (!request->program && recorder->pids.len)
        recorder->alarms_ns[ALARM_CHECK] = profile->samples.start_ns;
    recorder->alarms_ns[ALARM_SAVE] = profile->samples.start_ns + SAVE_INTERVAL_NS + SAVE_LAG_NS;
    recorder->is_recording = true;
    return NULL;
}

static void warn_of_gaps(struct recorder *recorder, struct stack_summary summary)
{
    if (summary.lost)
        warnings_add(recorder->warnings, WARNING_LOSS,
                     "lost %" PRIu64 " sample%s that came too fast; lower -F, or copy less of "
                     "each stack with --call-graph dwarf,8192",
                     summary.lost, number_plural(summary.lost));
    if (summary.misses_kernel) {
        AUTO_FREE char *remedy =
            capability_remedy(CAN_SAMPLE_KERNEL, capability_try(CAN_SAMPLE_KERNEL));
        warnings_add(recorder->warnings, WARNING_NOTE,
                     "time in the kernel is left out; to include it: %s", remedy);
    }
}

static struct error *finish_stacks(void *untyped)
{
    struct recorder *recorder = untyped;
    int64_t end_ns = recorder->profile.samples.start_ns + recorder->outcome->duration_ns;
    TRY(stack_source_finish(recorder->stacks, end_ns, recorder->warnings));
    struct stack_summary summary = stack_source_summary(recorder->stacks);
    recorder->outcome->samples = summary.samples;
    warn_of_gaps(recorder, summary);
    return NULL;
}

static struct error *write_ending(struct recorder *recorder)
{
    struct profile *profile = &recorder->profile;
    struct record_outcome *outcome = recorder->outcome;
    bool has_command_ended = recorder->request->program && !recorder->child.pid;
    outcome->duration_ns =
        (has_command_ended ? recorder->child.end_ns : clock_now_ns()) - profile->samples.start_ns;
    if (outcome->ran_out_of_time)
        outcome->duration_ns = recorder->request->options->duration_ns;
    profile_set_number_metadata(profile, STR(META_DURATION), outcome->duration_ns,
                                STR(UNIT_NANOSECONDS));
    if (has_command_ended && target_is_command(&recorder->request->target))
        profile_note_resources(profile, &recorder->child.exit_info);

    ticker_stop(&recorder->ticker);
    warnings_move(recorder->warnings, NULL, &recorder->scheduler.warnings);
    if (recorder->stacks)
        TRY(scheduler_time(&recorder->scheduler, "stacks", PHASE_WRITE, finish_stacks, recorder));
    TRY(add_to_file(recorder));
    // The last tick holds the cost of that save, and so has to follow it.
    scheduler_close_tick(&recorder->scheduler);
    outcome->ticks = profile->system.tick_count;
    if (!recorder->request->path)
        return NULL;
    TRY(recording_file_take(&recorder->file, profile));
    TRY(recording_file_end(&recorder->file));
    outcome->file_size = recorder->file.size;
    return NULL;
}

static void drop_recording(struct recorder *recorder)
{
    ticker_stop(&recorder->ticker);
    scheduler_deinit(&recorder->scheduler);
    stack_source_free(recorder->stacks);
    recorder->stacks = NULL;
    recorder->is_recording = false;
    recorder->alarms_ns[ALARM_SAVE] = recorder->alarms_ns[ALARM_CHECK] = NEVER;
}

static void end_recording(struct recorder *recorder)
{
    if (recorder->is_recording)
        recorder->failure = write_ending(recorder);
    drop_recording(recorder);
}

static struct error *decode_stacks(void *stacks)
{
    stack_source_decode(stacks);
    return NULL;
}

static struct error *flush_stacks(void *stacks)
{
    stack_source_flush(stacks);
    return NULL;
}

static void time_stacks(struct recorder *recorder, enum cost_phase phase,
                        struct error *(*work)(void *stacks))
{
    if (recorder->stacks)
        error_free(scheduler_time(&recorder->scheduler, "stacks", phase, work, recorder->stacks));
}

static void check_processes(struct recorder *recorder)
{
    recorder->alarms_ns[ALARM_CHECK] = clock_now_ns() + CHECK_INTERVAL_NS;
    VEC_EACH (pid, &recorder->pids)
        if (proc_is_alive(*pid))
            return;
    end_recording(recorder);
}

static void save(struct recorder *recorder)
{
    recorder->alarms_ns[ALARM_SAVE] = clock_now_ns() + SAVE_INTERVAL_NS;
    time_stacks(recorder, PHASE_WRITE, flush_stacks);
    recorder->failure = add_to_file(recorder);
    if (!recorder->failure)
        return;
    drop_recording(recorder);
    if (recorder->child.pid)
        announce(recorder, "the recording has stopped, as its file can't be written; the command "
                           "runs on");
}

static void run_out_of_time(struct recorder *recorder)
{
    // The command may have ended by itself while the recorder was busy.
    if (recorder->child.pid && poll(&(struct pollfd){recorder->child.ended_fd, POLLIN}, 1, 0) > 0)
        return;
    recorder->outcome->ran_out_of_time = true;
    end_recording(recorder);
    child_signal(&recorder->child, SIGTERM);
    recorder->alarms_ns[ALARM_KILL] = clock_now_ns() + GRACE_NS;
}

static void kill_command(struct recorder *recorder)
{
    child_signal(&recorder->child, SIGKILL);
}

// Returns how many milliseconds there are until the next one, or -1.
static int ring_alarms(struct recorder *recorder)
{
    static void (*const actions[ALARM_COUNT])(struct recorder *) = {
        [ALARM_SAVE] = save,
        [ALARM_DURATION] = run_out_of_time,
        [ALARM_KILL] = kill_command,
        [ALARM_CHECK] = check_processes};
    int64_t next_ns = NEVER;
    for (enum alarm alarm = 0; alarm < ALARM_COUNT; alarm++) {
        if (recorder->alarms_ns[alarm] <= clock_now_ns()) {
            recorder->alarms_ns[alarm] = NEVER;
            actions[alarm](recorder);
            return 0;
        }
        next_ns = MIN(next_ns, recorder->alarms_ns[alarm]);
    }
    int64_t left_ms = (next_ns - clock_now_ns()) / MILLISECOND_NS + 1;
    return (int)MIN(MAX(left_ms, 0), INT32_MAX);
}

// Ctrl-C is the command's to answer, and it is recorded until it ends.
static void pass_on(struct recorder *recorder, struct interrupt interrupt)
{
    recorder->outcome->was_interrupted = true;
    if (!recorder->child.pid) {
        end_recording(recorder);
    } else if (interrupt.is_from_terminal) {
        if (recorder->last_press_ns && clock_now_ns() - recorder->last_press_ns < DOUBLE_PRESS_NS)
            child_signal(&recorder->child, SIGTERM);
        recorder->last_press_ns = clock_now_ns();
    } else {
        // A script's background jobs ignore SIGINT, and the command has inherited that.
        child_signal(&recorder->child,
                     signal_is_ignored(interrupt.signal) ? SIGTERM : interrupt.signal);
    }
}

static void wait_and_react(struct recorder *recorder)
{
    enum { SIGNALS, COMMAND, STACKS };
    int timeout_ms = ring_alarms(recorder);
    struct pollfd fds[] = {
        [SIGNALS] = {recorder->signals->fd, POLLIN},
        [COMMAND] = {recorder->child.pid ? recorder->child.ended_fd : -1, POLLIN},
        [STACKS] = {recorder->stacks ? stack_source_fd(recorder->stacks) : -1, POLLIN},
    };
    if (poll(fds, COUNT_OF(fds), timeout_ms) <= 0)
        return;
    if (fds[COMMAND].revents) {
        ticker_stop(&recorder->ticker); // while the command's last figures can still be read
        child_reap(&recorder->child);
    }
    if (fds[COMMAND].revents || (!recorder->request->program && recorder->stacks &&
                                 stack_source_has_ended(recorder->stacks)))
        end_recording(recorder);
    for (struct interrupt interrupt;
         fds[SIGNALS].revents && signals_take(recorder->signals, &interrupt);)
        pass_on(recorder, interrupt);
    if (fds[STACKS].revents)
        time_stacks(recorder, PHASE_COLLECT, decode_stacks);
}

static struct error *record(struct recorder *recorder, rlim_t max_files)
{
    const struct record_request *request = recorder->request;
    if (request->program)
        TRY(child_hold(&recorder->child, request->program, request->streams));
    // Events take files for each thread on each CPU. The command keeps the user's own limit.
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){max_files, max_files});
    if (request->path || request->system)
        TRY(begin_recording(recorder));
    int64_t duration_ns = request->options->duration_ns;
    int64_t start_ns = recorder->is_recording ? recorder->profile.samples.start_ns : clock_now_ns();
    if (duration_ns)
        recorder->alarms_ns[ALARM_DURATION] = start_ns + MIN(duration_ns, NEVER - start_ns);
    if (request->program)
        TRY(child_release(&recorder->child, &recorder->signals->old_mask));
    else if (!duration_ns)
        announce(recorder, "recording until Ctrl-C");
    while (recorder->child.pid || recorder->is_recording)
        wait_and_react(recorder);
    return recorder->failure;
}

struct error *recorder_run(const struct record_request *request, struct signals *signals,
                           struct record_outcome *outcome, struct warnings *warnings)
{
    *outcome = (struct record_outcome){0};
    struct recorder recorder = {request, signals, outcome, warnings};
    for (enum alarm alarm = 0; alarm < ALARM_COUNT; alarm++)
        recorder.alarms_ns[alarm] = NEVER;
    struct rlimit file_limit;
    if (getrlimit(RLIMIT_NOFILE, &file_limit) < 0)
        return error_from_errno("can't find the limit on open files");
    profile_init(&recorder.profile, &PROFILE_NEEDS_EVERYTHING);

    struct error *err = file_shortage_add_remedy(record(&recorder, file_limit.rlim_max));
    outcome->command = recorder.child.exit_info;
    outcome->could_not_start = outcome->command.status && !outcome->command.wall_ns;
    outcome->was_interrupted |= signals_have_come(signals);
    if (outcome->ran_out_of_time)
        outcome->command.status = 0;

    drop_recording(&recorder);
    if (request->system) {
        *request->system = recorder.profile.system;
        recorder.profile.system = (struct system){0};
    }
    setrlimit(RLIMIT_NOFILE, &file_limit);
    VEC_FREE(&recorder.pids);
    recording_file_deinit(&recorder.file);
    child_deinit(&recorder.child);
    profile_deinit(&recorder.profile);
    return err;
}
