#include "record/recorder.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>

#include "base/setting.h"
#include "profile/scores.h"
#include "record/clock.h"
#include "record/commit.h"
#include "record/preload/probes.h"
#include "record/process/proc.h"
#include "record/recording_file.h"
#include "record/source.h"

#define NEVER INT64_MAX
#define SAVE_INTERVAL_NS SECOND_NS
#define SAVE_LAG_NS (50 * MILLISECOND_NS)        // so that a save holds the tick of its own second
#define CHECK_INTERVAL_NS (200 * MILLISECOND_NS) // for the end of processes that aren't sampled
#define GRACE_NS (5 * SECOND_NS)                 // for a command to end once it has been asked to
#define DOUBLE_PRESS_NS (2 * SECOND_NS)          // between two Ctrl-Cs that mean "really"
#define FOLLOW_NS (10 * SECOND_NS)               // busy processes that outlive the command
#define LOOK_INTERVAL_NS (25 * MILLISECOND_NS)   // at those processes

// What the main loop does at set times, between draining sources and passing on signals. If several
// are due, the first here goes first.
enum alarm { ALARM_DURATION, ALARM_KILL, ALARM_CHECK, ALARM_LOOK, ALARM_SAVE, ALARM_COUNT };

// System metrics come first, because their first tick is the start of the recording.
static const struct record_source *const sources[] = {&source_system_metrics, &source_stacks};

struct open_source {
    const struct record_source *hooks;
    void *state;
};

struct recorder {
    struct recording recording;
    struct signals *signals;
    struct child child;
    struct probes *own_probes;
    struct recording_file file;
    VEC(struct open_source) sources;
    bool is_recording;
    bool is_following;     // the command has ended, and processes that it left behind have not
    struct error *failure; // that ended the recording before the command

    int64_t alarms_ns[ALARM_COUNT];
    int64_t last_press_ns;
};

static void announce(const struct recorder *recorder, const char *news)
{
    const struct record_request *request = recorder->recording.request;
    if (request->announce)
        request->announce(request->arg, news);
}

static struct error *find_processes(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    const struct record_target *target = &recording->request->target;
    if (target_is_command(target))
        VEC_PUSH(&recording->pids, (uint32_t)recorder->child.pid);
    VEC_EACH (given, &target->pids) {
        uint32_t pid = proc_process_of(*given);
        if (pid == NO_ID && recording->request->load && recording->pids.len)
            continue; // a server's helper has ended
        if (pid == NO_ID)
            return error_new("there is no process %" PRIu32, *given);
        bool is_new = true;
        VEC_EACH (earlier, &recording->pids)
            is_new &= *earlier != pid;
        if (is_new)
            VEC_PUSH(&recording->pids, pid);
    }
    return NULL;
}

static struct error *open_sources(struct recorder *recorder)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        void *state = NULL;
        struct error *err = sources[i]->open(&recorder->recording, &state);
        if (state)
            VEC_PUSH(&recorder->sources, {sources[i], state});
        TRY(err);
    }
    return NULL;
}

// Calls one of a source's hooks, if it has that one, and accounts for its CPU time.
static struct error *call_source(struct recorder *recorder, const struct open_source *source,
                                 enum cost_phase phase, struct error *(*hook)(void *state))
{
    return hook ? scheduler_time(&recorder->recording.scheduler, source->hooks->name, phase, hook,
                                 source->state)
                : NULL;
}

static void stop_sources(struct recorder *recorder)
{
    VEC_EACH (source, &recorder->sources)
        if (source->hooks->stop)
            source->hooks->stop(source->state);
}

// The lock is released before the write, so that a slow disk doesn't hold up the collectors.
static struct error *write_chunk(void *untyped)
{
    struct recorder *recorder = untyped;
    struct recording *recording = &recorder->recording;
    pthread_mutex_lock(&recording->scheduler.lock);
    struct error *err = recording_file_take(&recorder->file, &recording->profile);
    pthread_mutex_unlock(&recording->scheduler.lock);
    return err ? err : recording_file_flush(&recorder->file);
}

static struct error *add_to_file(struct recorder *recorder)
{
    if (!recorder->recording.request->path)
        return NULL;
    return scheduler_time(&recorder->recording.scheduler, "file", PHASE_WRITE, write_chunk,
                          recorder);
}

// The file is opened last, so that an earlier one stays if there is to be no recording.
static struct error *begin_recording(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    const struct record_request *request = recording->request;
    struct profile *profile = &recording->profile;
    profile_note_request(profile, request);
    TRY(find_processes(recorder));
    recording->ended_fd = request->program ? recorder->child.alone_fd : -1;
    TRY(open_sources(recorder));
    if (request->path)
        TRY(recording_file_open(&recorder->file, request));
    VEC_EACH (source, &recorder->sources)
        if (source->hooks->await_open)
            source->hooks->await_open(source->state);
    file_shortage_foresee(&recording->context->warnings);
    TRY(add_to_file(recorder));

    profile->samples.start_ns = clock_now_ns();
    bool is_end_reported = request->program || !recording->pids.len;
    VEC_EACH (source, &recorder->sources) {
        source->hooks->start(source->state);
        is_end_reported |= source->hooks->has_ended != NULL;
    }
    if (!is_end_reported)
        recorder->alarms_ns[ALARM_CHECK] = profile->samples.start_ns;
    recorder->alarms_ns[ALARM_SAVE] = profile->samples.start_ns + SAVE_INTERVAL_NS + SAVE_LAG_NS;
    recorder->is_recording = true;
    return NULL;
}

static struct error *finish_recording(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    struct profile *profile = &recording->profile;
    struct record_outcome *outcome = recording->outcome;
    bool has_command_ended = recording->request->program && !recorder->child.pid;
    int64_t end_ns = has_command_ended ? recorder->child.end_ns : clock_now_ns();
    if (outcome->leftovers.cpu_ns)
        end_ns = recorder->child.orphans.busy_ns;
    outcome->duration_ns = end_ns - profile->samples.start_ns;
    if (outcome->ran_out_of_time)
        outcome->duration_ns = recording->request->options->duration_ns;
    profile_set_number_metadata(profile, STR(META_DURATION), outcome->duration_ns,
                                STR(UNIT_NANOSECONDS));
    if (has_command_ended && target_is_command(&recording->request->target))
        profile_note_resources(profile, &recorder->child.exit_info);

    stop_sources(recorder);
    const struct record_load *load = recording->request->load;
    if (load)
        TRY(load->finish(load->arg, profile));
    VEC_EACH (source, &recorder->sources)
        TRY(call_source(recorder, source, PHASE_WRITE, source->hooks->finish));
    TRY(add_to_file(recorder));
    // The last tick holds the cost of that save, and so has to follow it.
    scheduler_close_tick(&recording->scheduler);
    outcome->ticks = profile->system.tick_count;
    if (!recording->request->path)
        return NULL;
    if (outcome->ran_out_of_time && recording->request->place.experiment)
        profile_set_number_metadata(profile, STR(META_FIXED_LENGTH), 1, STR(UNIT_COUNT));
    profile_finish_request(profile, recording->request);
    TRY(recording_file_take(&recorder->file, profile));
    TRY(recording_file_end(&recorder->file));
    outcome->file_size = recorder->file.size;
    return NULL;
}

static void drop_recording(struct recorder *recorder)
{
    VEC_EACH (source, &recorder->sources)
        source->hooks->free(source->state);
    VEC_FREE(&recorder->sources);
    scheduler_deinit(&recorder->recording.scheduler);
    recorder->is_recording = false;
    recorder->alarms_ns[ALARM_SAVE] = recorder->alarms_ns[ALARM_CHECK] = NEVER;
}

static void end_recording(struct recorder *recorder)
{
    if (recorder->is_recording)
        recorder->failure = finish_recording(recorder);
    drop_recording(recorder);
}

static void note_leftovers(const struct leftovers *left, struct warnings *warnings)
{
    if (left->are_still_busy && *left->busy_names)
        warnings_add(warnings, WARNING_NOTE,
                     "the command left %s running, still busy when the recording ended; %s sets "
                     "how long to record",
                     left->remaining_names, setting_name(SETTING_DURATION));
    else if (*left->remaining_names)
        warnings_add(warnings, WARNING_NOTE,
                     "the command left %s running in the background; any later work there is not "
                     "recorded",
                     left->remaining_names);
}

static void end_command(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    // After Ctrl-C, the command's children are most likely on their way out too.
    bool is_news = recorder->is_following || !recording->outcome->was_interrupted;
    recorder->is_following = false;
    recorder->alarms_ns[ALARM_LOOK] = NEVER;
    stop_sources(recorder);
    child_reap(&recorder->child);
    recording->outcome->command = recorder->child.exit_info;
    recording->outcome->leftovers = recorder->child.orphans.leftovers;
    if (recorder->is_recording && is_news)
        note_leftovers(&recording->outcome->leftovers, &recording->context->warnings);
    end_recording(recorder);
}

static void look_at_orphans(struct recorder *recorder)
{
    const struct record_request *request = recorder->recording.request;
    struct child *child = &recorder->child;
    int64_t limit_ns = request->follow_ns ?: request->options->duration_ns ?: FOLLOW_NS;
    if (orphans_look(&child->orphans, (uint32_t)child->pid) &&
        clock_now_ns() - child->end_ns < limit_ns)
        recorder->alarms_ns[ALARM_LOOK] = clock_now_ns() + LOOK_INTERVAL_NS;
    else
        end_command(recorder);
}

// The command stays unreaped while its orphans are followed, for the collectors' last readings.
static void follow_orphans(struct recorder *recorder)
{
    const struct record_outcome *outcome = recorder->recording.outcome;
    child_await(&recorder->child);
    recorder->is_following = recorder->child.orphans.leftovers.are_still_busy &&
                             !outcome->was_interrupted && !outcome->ran_out_of_time &&
                             !recorder->failure;
    if (recorder->is_following)
        recorder->alarms_ns[ALARM_LOOK] = recorder->child.end_ns + LOOK_INTERVAL_NS;
    else
        end_command(recorder);
}

static void check_processes(struct recorder *recorder)
{
    recorder->alarms_ns[ALARM_CHECK] = clock_now_ns() + CHECK_INTERVAL_NS;
    VEC_EACH (pid, &recorder->recording.pids)
        if (proc_is_alive(*pid))
            return;
    end_recording(recorder);
}

static struct error *flush_sources(struct recorder *recorder)
{
    VEC_EACH (source, &recorder->sources)
        TRY(call_source(recorder, source, PHASE_WRITE, source->hooks->flush));
    return NULL;
}

static void save(struct recorder *recorder)
{
    recorder->alarms_ns[ALARM_SAVE] = clock_now_ns() + SAVE_INTERVAL_NS;
    recorder->failure = flush_sources(recorder) ?: add_to_file(recorder);
    if (!recorder->failure)
        return;
    drop_recording(recorder);
    if (recorder->child.pid)
        announce(recorder, "the recording has stopped, as its file can't be written; the command "
                           "runs on");
}

static void run_out_of_time(struct recorder *recorder)
{
    // The command may have ended by itself, perhaps while the recorder was busy.
    struct child *child = &recorder->child;
    if (child->pid && poll(&(struct pollfd){child->ended_fd, POLLIN}, 1, 0) > 0) {
        child_await(child);
        orphans_look(&child->orphans, (uint32_t)child->pid);
        end_command(recorder);
        return;
    }
    recorder->recording.outcome->ran_out_of_time = true;
    end_recording(recorder);
    child_signal(child, SIGTERM);
    recorder->alarms_ns[ALARM_KILL] = clock_now_ns() + GRACE_NS;
}

static void kill_command(struct recorder *recorder)
{
    child_signal(&recorder->child, SIGKILL);
}

// Acts on one alarm if any is due. Returns how many milliseconds the loop may sleep.
static int ring_alarms(struct recorder *recorder)
{
    static void (*const actions[ALARM_COUNT])(struct recorder *) = {
        [ALARM_SAVE] = save,
        [ALARM_DURATION] = run_out_of_time,
        [ALARM_KILL] = kill_command,
        [ALARM_LOOK] = look_at_orphans,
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

// The command decides how to answer Ctrl-C, and is recorded until it ends. The terminal has already
// sent it that signal, so only signals from elsewhere are passed on.
static void pass_on(struct recorder *recorder, struct caught_signal caught)
{
    recorder->recording.outcome->was_interrupted = true;
    if (recorder->is_following) {
        end_command(recorder);
    } else if (!recorder->child.pid) {
        end_recording(recorder);
    } else if (caught.is_from_terminal) {
        if (recorder->last_press_ns && clock_now_ns() - recorder->last_press_ns < DOUBLE_PRESS_NS)
            child_signal(&recorder->child, SIGTERM);
        recorder->last_press_ns = clock_now_ns();
    } else {
        // A script's background jobs ignore SIGINT, and the command has inherited that.
        child_signal(&recorder->child, signal_is_ignored(caught.signal) ? SIGTERM : caught.signal);
    }
}

static bool have_processes_ended(const struct recorder *recorder)
{
    VEC_EACH (source, &recorder->sources)
        if (source->hooks->has_ended && source->hooks->has_ended(source->state))
            return true;
    return false;
}

static void wait_and_react(struct recorder *recorder)
{
    enum { SIGNALS, COMMAND, LOAD, SOURCES };
    const struct record_load *load = recorder->recording.request->load;
    int timeout_ms = ring_alarms(recorder);
    bool is_running = recorder->child.pid && !recorder->is_following;
    struct pollfd fds[SOURCES + COUNT_OF(sources)] = {
        [SIGNALS] = {recorder->signals->fd, POLLIN},
        [COMMAND] = {is_running ? recorder->child.ended_fd : -1, POLLIN},
        [LOAD] = {load ? load->ended_fd : -1, POLLIN},
    };
    size_t count = SOURCES;
    VEC_EACH (source, &recorder->sources)
        fds[count++] = (struct pollfd){
            source->hooks->descriptor ? source->hooks->descriptor(source->state) : -1, POLLIN};
    if (poll(fds, count, timeout_ms) <= 0)
        return;
    if (fds[COMMAND].revents)
        follow_orphans(recorder);
    else if (fds[LOAD].revents ||
             (!recorder->recording.request->program && have_processes_ended(recorder)))
        end_recording(recorder);
    for (struct caught_signal caught;
         fds[SIGNALS].revents && signals_take(recorder->signals, &caught);)
        pass_on(recorder, caught);
    for (size_t i = 0; i < recorder->sources.len; i++) {
        const struct open_source *source = &recorder->sources.items[i];
        if (fds[SOURCES + i].revents &&
            (recorder->failure =
                 call_source(recorder, source, PHASE_COLLECT, source->hooks->drain)))
            drop_recording(recorder);
    }
}

bool record_request_has_runtimes(const struct record_request *request)
{
    return request->path && (record_options_choice(request->options) & COLLECT_STACKS) &&
           !request->options->omits_runtimes;
}

static struct error *hold_any_command(struct recorder *recorder)
{
    const struct record_request *request = recorder->recording.request;
    CLEANUP(environment_deinit) struct environment environment = {0};
    if (!request->load)
        TRY(probes_new(request, &recorder->own_probes));
    recorder->recording.probes = request->load ? request->load->probes : recorder->own_probes;
    if (!request->program)
        return NULL;
    probes_prepare(recorder->own_probes, CHILD_PRELOAD, &environment);
    if (!request->target.pids.len)
        runtimes_prepare(recorder->recording.runtimes, request->program, &environment);
    return child_hold(&recorder->child, request->program, environment_entries(&environment),
                      request->streams);
}

static struct error *record(struct recorder *recorder, rlim_t max_files)
{
    const struct record_request *request = recorder->recording.request;
    if (request->program && target_is_command(&request->target) &&
        request->follow_ns != FOLLOW_NOTHING)
        orphans_adopt(&recorder->child.orphans);
    TRY(hold_any_command(recorder));
    // Events take files for each thread on each CPU. The command keeps the user's own limit.
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){max_files, max_files});
    if (request->path || request->system)
        TRY(begin_recording(recorder));
    if (request->program && request->before_start.call)
        TRY(request->before_start.call(request->before_start.arg, recorder->child.pid));
    int64_t duration_ns = request->options->duration_ns;
    int64_t start_ns =
        recorder->is_recording ? recorder->recording.profile.samples.start_ns : clock_now_ns();
    if (duration_ns)
        recorder->alarms_ns[ALARM_DURATION] = start_ns + MIN(duration_ns, NEVER - start_ns);
    if (request->program)
        TRY(child_release(&recorder->child, &recorder->signals->old_mask));
    else if (request->load)
        request->load->start(request->load->arg);
    else if (!duration_ns)
        announce(recorder, "recording until Ctrl-C");
    while (recorder->child.pid || recorder->is_recording)
        wait_and_react(recorder);
    return recorder->failure;
}

struct error *recorder_run(const struct record_request *request, struct signals *signals,
                           struct record_outcome *outcome, struct context *context)
{
    *outcome = (struct record_outcome){0};
    if (request->path)
        commit_at_head(); // while git can't be taken for a process of the command's
    struct recorder recorder = {
        .recording = {.request = request, .outcome = outcome, .context = context},
        .signals = signals,
    };
    for (enum alarm alarm = 0; alarm < ALARM_COUNT; alarm++)
        recorder.alarms_ns[alarm] = NEVER;
    struct rlimit file_limit;
    if (getrlimit(RLIMIT_NOFILE, &file_limit) < 0)
        return error_from_errno("can't find the limit on open files");
    profile_init(&recorder.recording.profile, &PROFILE_NEEDS_EVERYTHING);
    if (record_request_has_runtimes(request))
        recorder.recording.runtimes = runtimes_new(&recorder.recording.profile, &context->warnings);

    struct error *err = file_shortage_add_remedy(record(&recorder, file_limit.rlim_max));
    outcome->command = recorder.child.exit_info;
    outcome->was_interrupted |= signals_have_come(signals);
    if (outcome->ran_out_of_time)
        outcome->command.status = 0;

    drop_recording(&recorder);
    if (request->system) {
        *request->system = recorder.recording.profile.system;
        recorder.recording.profile.system = (struct system){0};
    }
    setrlimit(RLIMIT_NOFILE, &file_limit);
    VEC_FREE(&recorder.recording.pids);
    err = recording_file_abandon(&recorder.file, err);
    recording_file_deinit(&recorder.file);
    child_deinit(&recorder.child);
    probes_free(recorder.own_probes);
    runtimes_free(recorder.recording.runtimes);
    profile_deinit(&recorder.recording.profile);
    return err;
}
