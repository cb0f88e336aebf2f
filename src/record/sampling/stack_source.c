// The source of stack samples.
//
// The plan chooses the kernel's events, the sampler opens them, and the drainer's thread copies
// their records out of the rings. Here those records go through the same decoder that reads
// perf.data, and the samples that come out are added to the profile.

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/setting.h"
#include "perf/event_metrics.h"
#include "record/clock.h"
#include "record/preload/probes.h"
#include "record/process/proc.h"
#include "record/reserve.h"
#include "record/sampling/capabilities.h"
#include "record/sampling/drainer.h"
#include "record/sampling/off_cpu.h"
#include "record/sampling/unsampled.h"
#include "record/sampling/waiting_thread.h"
#include "record/source.h"
#include "symbols/module_cache.h"

// Takes a thread that was already waiting at the origin's time.
static void add_waiting(struct decoder *decoder, struct off_cpu *off_cpu, struct runtimes *runtimes,
                        const struct record_origin *origin)
{
    const struct event_table *events = decoder_events(decoder);
    CLEANUP(buffer_deinit) struct buffer record = {0};
    struct perf_sample sample;
    if (waiting_thread_sample(origin, &record) &&
        record_read_sample(events, record_at(record.items), &sample)) {
        runtimes_preview_wait(runtimes, events, record_at(record.items));
        uint32_t stack =
            decoder_walk(decoder, &events->list.items[sample.origin.event].attr, &sample);
        off_cpu_note_switch(off_cpu, origin->tid,
                            wait_place_of_reading(off_cpu->profile, &sample, stack));
    }
    off_cpu_note_change(off_cpu, THREAD_BLOCKED, origin,
                        decoder_thread_labels(decoder, origin->pid, origin->tid));
}

// Returns false if the thread shows none, as a first thread does once it has exited.
static bool add_mappings(struct decoder *decoder, const struct record_origin *thread)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    AUTO_FREE char *path =
        memory_printf("/proc/%" PRIu32 "/task/%" PRIu32 "/maps", thread->pid, thread->tid);
    if (!proc_read(path, &text) || !text.len)
        return false;
    for (struct str rest = buffer_str(&text); rest.len;) {
        struct mmap_record mapping;
        if (proc_parse_mapping(str_take_until(&rest, '\n'), &mapping) && mapping.is_code) {
            mapping.pid = thread->pid;
            decoder_add_mapping(decoder, &mapping);
        }
    }
    return true;
}

// The kernel reports only changes, so a process that was running before the recording is described
// from /proc: its threads' names, its mappings and, unless `off_cpu` is NULL, which threads have
// been waiting since the start. Call this once the events are enabled, so that no change is missed.
static void attach_add_process(struct decoder *decoder, struct off_cpu *off_cpu,
                               const struct recording *recording, uint32_t pid)
{
    CLEANUP(id_list_deinit) id_list tids = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    proc_list_threads(pid, &tids);
    probes_add_process(recording->probes, pid, tids.len);
    int64_t time_ns = recording->profile.samples.start_ns;
    bool has_mappings = false;
    VEC_EACH (tid, &tids) {
        struct thread_status status;
        if (!proc_read_thread(pid, *tid, &text, &status))
            continue;
        decoder_add_thread(decoder, *tid, status.name);
        struct record_origin origin = {.pid = pid, .tid = *tid, .time_ns = (uint64_t)time_ns};
        has_mappings = has_mappings || add_mappings(decoder, &origin);
        if (off_cpu && !strchr("RZX", status.state))
            add_waiting(decoder, off_cpu, recording->runtimes, &origin);
    }
}

struct stack_source {
    struct recording *recording;
    const struct record_request *request;
    struct profile *profile;
    struct sampling_plan plan;
    struct sampler sampler;
    struct drainer drainer;
    struct listener listener;
    struct decoder *decoder;
    struct event_metrics metrics;
    VEC(struct event_columns) columns; // by index in the plan
    struct off_cpu off_cpu;
    struct wait_watcher *wait_watcher; // NULL unless the kernel gives no stacks at switches
    uint32_t waiting_event;            // of its samples, or NO_ID; it is not in the plan
    bool was_refused_a_wait;
    struct command_lines command_lines;
    struct cpu_ledger ledger;
    uint32_t clock_event; // the one that the ledger checks, or NO_ID

    struct round last_round; // some of whose records the decoder has yet to come to
    int64_t decoded_ns;      // all that happened before this has been decoded
    int64_t end_ns;
    bool has_flushed, has_stopped;
};

// Adds a row of an event's metrics. `count` is 0 for an amount that was not sampled.
static void add_row(struct stack_source *source, uint32_t event, struct timed_row row,
                    int64_t count)
{
    struct profile *profile = source->profile;
    if (source->request->options->records_waiting)
        row.labels = off_cpu_label(&source->off_cpu, row.labels, STATE_RUNNING);
    struct event_columns columns = source->columns.items[event];
    uint32_t id = profile_add_sample(profile, row.stack, row.labels, row.time_ns);
    profile_add_integer(profile, id, columns.count, count);
    profile_add_integer(profile, id, columns.weight, row.amount);
    if (source->plan.events.items[event].attr.context_switch)
        profile_add_integer(profile, id, source->off_cpu.wall_metric, row.amount);
    source->recording->outcome->samples += (uint64_t)count;
}

static void take_sample(void *arg, const struct perf_sample *sample, uint32_t stack,
                        uint32_t labels)
{
    struct stack_source *source = arg;
    if (source->listener.channel && sample->origin.event == source->listener.event) {
        if ((int64_t)sample->origin.time_ns <= source->end_ns)
            probes_take_event(source->recording->probes, sample, stack, labels);
        return;
    }
    stack = probes_hide_wrappers(source->recording->probes, stack);
    struct off_cpu *off_cpu = &source->off_cpu;
    if (sample->origin.event == source->waiting_event) {
        source->was_refused_a_wait |=
            waiting_thread_cause(sample).system_call == UNKNOWN_SYSTEM_CALL;
        off_cpu_note_place(off_cpu, &sample->origin,
                           wait_place_of_reading(source->profile, sample, stack));
        return;
    }
    const struct planned_event *event = &source->plan.events.items[sample->origin.event];
    if (event->role == ROLE_SWITCHES)
        off_cpu_note_switch(off_cpu, sample->origin.tid,
                            wait_place_of_switch(&event->attr, sample, stack));
    if (sample->origin.event == source->clock_event)
        ledger_note_sample(&source->ledger, sample);
    if (event->role != ROLE_MEASURE || (int64_t)sample->origin.time_ns > source->end_ns)
        return;

    if (source->request->options->records_waiting)
        off_cpu_note_running(off_cpu, sample, stack);
    struct timed_row row = {(int64_t)sample->origin.time_ns, (int64_t)sample->period, stack,
                            labels};
    add_row(source, sample->origin.event, row, !sample->is_estimate);
}

static void take_change(void *arg, enum thread_change change, const struct record_origin *origin,
                        uint32_t labels)
{
    struct stack_source *source = arg;
    if ((int64_t)origin->time_ns <= source->end_ns)
        off_cpu_note_change(&source->off_cpu, change, origin, labels);
}

static void take_life(void *arg, enum thread_change change, const struct record_origin *origin)
{
    struct stack_source *source = arg;
    if (source->clock_event != NO_ID)
        ledger_note_change(&source->ledger, change, origin);
    probes_take_life(source->recording->probes, change, origin);
}

static void take_mapping(void *arg, const struct mmap_record *mapping, struct binary *binary)
{
    struct stack_source *source = arg;
    probes_take_mapping(source->recording->probes, mapping, binary);
}

static uint32_t find_command_line(void *arg, const struct record_origin *origin)
{
    struct stack_source *source = arg;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    command_lines_take(&source->command_lines, origin->pid, origin->time_ns, &text);
    return profile_intern(source->profile, buffer_str(&text));
}

static uint32_t take_exec(void *arg, const struct record_origin *origin)
{
    struct stack_source *source = arg;
    probes_take_exec(source->recording->probes, origin);
    return find_command_line(source, origin);
}

static void add_metrics(struct stack_source *source)
{
    struct profile *profile = source->profile;
    event_metrics_init(&source->metrics, profile, NULL);
    VEC_EACH (event, &source->plan.events) {
        VEC_PUSH(&source->columns, {0});
        if (event->role != ROLE_MEASURE)
            continue;
        if (!profile->samples.metrics.len && !event->attr.freq) {
            bool is_clock = event->attr.type == PERF_TYPE_SOFTWARE;
            profile_set_number_metadata(profile, STR(META_PERIOD),
                                        (int64_t)event->attr.sample_period,
                                        is_clock ? STR(UNIT_NANOSECONDS) : STR(UNIT_COUNT));
            profile_set_text_metadata(profile, STR(META_PERIOD_TYPE), event->name);
        }
        VEC_LAST(&source->columns) = event_metrics_get(&source->metrics, event->name, true);
    }
    if (source->request->options->records_waiting)
        off_cpu_init(&source->off_cpu, profile, source->plan.has_switch_stacks);
}

static void open_ledger(struct stack_source *source)
{
    const struct sampling_plan *plan = &source->plan;
    VEC_EACH (event, &plan->events) {
        if (event->measures_all_time) {
            source->clock_event = (uint32_t)(event - plan->events.items);
            ledger_init(&source->ledger, source->profile, source->decoder,
                        (int64_t)event->attr.sample_period, plan->sees_kernel);
            return;
        }
    }
}

static struct error *stacks_open(struct recording *recording, void **state)
{
    const struct record_request *request = recording->request;
    if (!request->path || !(record_options_choice(request->options) & COLLECT_STACKS))
        return NULL;
    struct stack_source *source = *state = NEW(struct stack_source, 1);
    *source = (struct stack_source){.recording = recording,
                                    .request = request,
                                    .profile = &recording->profile,
                                    .clock_event = NO_ID,
                                    .waiting_event = NO_ID,
                                    .end_ns = INT64_MAX};
    TRY(plan_init(&source->plan, request->options, &request->target,
                  &recording->context->warnings));

    struct decoder_options options = {
        .symbols = &request->symbols,
        .is_live = true,
        .observer = {source, take_sample, request->options->records_waiting ? take_change : NULL,
                     take_life, take_exec, take_mapping},
        .pool = request->reserve ? &request->reserve->binaries : NULL,
    };
    source->decoder = decoder_new(source->profile, &options);
    decoder_set_architecture(source->decoder, OWN_ARCHITECTURE);
    runtimes_attach(recording->runtimes, source->decoder, &source->sampler, source->plan.frequency);
    add_metrics(source);
    struct event_table *events = decoder_events(source->decoder);
    if (request->reserve)
        sampler_pass_rings(&request->reserve->sampler, &source->sampler);
    TRY(sampler_open(&source->sampler, &source->plan, &recording->pids, events));
    // A CPU's own clock samples short threads too, and the machine's command lines are not ours.
    if (!request->target.is_machine) {
        open_ledger(source);
        command_lines_init(&source->command_lines);
    }
    if (request->options->records_waiting)
        source->waiting_event = waiting_thread_add_event(events);
    TRY(probes_attach(recording->probes, recording, source->decoder, &source->listener));
    if (request->options->records_waiting && !source->plan.has_switch_stacks)
        TRY(wait_watcher_start(&source->sampler, events, recording->runtimes,
                               &source->wait_watcher));
    return drainer_start(&source->drainer, &source->sampler, &source->listener, events,
                         &source->command_lines, recording->runtimes, source->wait_watcher);
}

static void stacks_free(void *state)
{
    struct stack_source *source = state;
    drainer_give_back(&source->drainer, source->last_round);
    drainer_deinit(&source->drainer);
    wait_watcher_free(source->wait_watcher);
    listener_stop(&source->listener);
    probes_detach(source->recording->probes);
    command_lines_deinit(&source->command_lines);
    ledger_deinit(&source->ledger);
    runtimes_detach(source->recording->runtimes);
    if (source->request->reserve)
        sampler_pass_rings(&source->sampler, &source->request->reserve->sampler);
    sampler_close(&source->sampler);
    decoder_free(source->decoder);
    off_cpu_deinit(&source->off_cpu);
    event_metrics_deinit(&source->metrics);
    plan_deinit(&source->plan);
    VEC_FREE(&source->columns);
    free(source);
}

static void add_first_threads(struct stack_source *source, uint32_t pid)
{
    if (!target_is_command(&source->request->target))
        decoder_set_command_line(source->decoder, pid,
                                 find_command_line(source, &(struct record_origin){.pid = pid}));
    CLEANUP(id_list_deinit) id_list tids = {0};
    if (source->clock_event != NO_ID && !proc_list_threads(pid, &tids))
        VEC_PUSH(&tids, pid);
    VEC_EACH (tid, &tids)
        ledger_add_thread(&source->ledger, pid, *tid);
}

static void add_running_processes(struct stack_source *source)
{
    CLEANUP(id_list_deinit) id_list all = {0};
    if (source->request->target.is_machine)
        proc_list_processes(&all);
    struct off_cpu *off_cpu = source->request->options->records_waiting ? &source->off_cpu : NULL;
    VEC_EACH (pid, all.len ? &all : &source->recording->pids)
        attach_add_process(source->decoder, off_cpu, source->recording, *pid);
}

// A command's events enable themselves at its exec.
static void stacks_start(void *state)
{
    struct stack_source *source = state;
    bool is_command = target_is_command(&source->request->target);
    if (!is_command)
        sampler_set_enabled(&source->sampler, true);
    VEC_EACH (pid, &source->recording->pids)
        add_first_threads(source, *pid);
    if (!is_command)
        add_running_processes(source);
    probes_start(source->recording->probes);
}

static int stacks_descriptor(void *state)
{
    struct stack_source *source = state;
    return source->drainer.ready_fd;
}

static void decode_round(struct stack_source *source, struct round round)
{
    VEC_EACH (part, &round.parts) {
        for (struct str rest = buffer_str(part); rest.len;) {
            size_t size = record_size(rest);
            decoder_add_record(source->decoder, str_first(rest, size), true);
            rest = str_skip(rest, size);
        }
    }
    decoder_end_round(source->decoder);
    source->decoded_ns = source->last_round.time_ns;
    drainer_give_back(&source->drainer, source->last_round);
    source->last_round = round;
}

static struct error *stacks_drain(void *state)
{
    struct stack_source *source = state;
    round_list rounds = drainer_take(&source->drainer);
    VEC_EACH (round, &rounds)
        decode_round(source, *round);
    VEC_FREE(&rounds);
    ledger_read_threads(&source->ledger, source->decoded_ns);
    probes_advance(source->recording->probes, source->decoded_ns);
    // Reading symbols for the first time is slow. If the program is idle, doing it now takes no CPU
    // from it, and spares the user a wait at the end.
    if (!source->has_flushed && !source->last_round.parts.len)
        decoder_resolve(source->decoder);
    return NULL;
}

static bool stacks_have_ended(void *state)
{
    struct stack_source *source = state;
    return !source->request->target.is_machine && sampler_has_ended(&source->sampler);
}

static void add_unsampled_rows(struct stack_source *source, struct unsampled_time *time)
{
    VEC_EACH (row, &time->rows)
        add_row(source, source->clock_event, *row, 0);
    source->recording->outcome->has_unsampled_time |= time->rows.len > 0;
    VEC_FREE(&time->rows);
}

static struct error *stacks_flush(void *state)
{
    struct stack_source *source = state;
    source->has_flushed = true;
    TRY(stacks_drain(source));
    decoder_resolve(source->decoder);
    off_cpu_flush(&source->off_cpu, source->decoded_ns, false);
    if (source->clock_event != NO_ID) {
        struct unsampled_time time = ledger_advance(&source->ledger);
        add_unsampled_rows(source, &time);
    }
    return NULL;
}

// Names only what would help: tracepoints have no frequency, and a stack copy may be small already.
static void warn_of_losses(const struct stack_source *source, uint64_t lost)
{
    enum { SMALL_COPY = 8192 };
    const struct perf_event_attr *attr = &VEC_LAST(&source->plan.events).attr;
    CLEANUP(buffer_deinit) struct buffer remedy = {0};
    if (source->sampler.is_short_of_memory)
        buffer_add_text(&remedy, "raise 'ulimit -l', or ");
    if (attr->type == PERF_TYPE_TRACEPOINT || source->plan.has_switch_stacks)
        buffer_add_text(&remedy, "record less work at once");
    else
        buffer_printf(&remedy, "lower %s", setting_name(SETTING_FREQUENCY));
    if (attr->sample_stack_user > SMALL_COPY)
        buffer_printf(&remedy, ", or copy less of each stack with %s dwarf,%d",
                      setting_name(SETTING_CALL_GRAPH), SMALL_COPY);
    warnings_add(&source->recording->context->warnings, WARNING_LOSS,
                 "lost %" PRIu64 " sample%s that came too fast; %s", lost, number_plural(lost),
                 buffer_c_str(&remedy));
}

static void warn_of_unplaced_waits(const struct stack_source *source)
{
    const struct off_cpu *off_cpu = &source->off_cpu;
    struct warnings *warnings = &source->recording->context->warnings;
    if (source->was_refused_a_wait) {
        warnings_add(warnings, WARNING_DOUBT,
                     "some waits have no stack, as this user may not read the process; %s",
                     remote_remedy());
    } else if (off_cpu->unplaced_ns >
               MAX(off_cpu->blocked_ns / 10, 5 * MILLISECOND_NS * WATCHED_WAIT_MS)) {
        AUTO_FREE char *remedy =
            capability_remedy(CAN_SAMPLE_KERNEL, capability_try(CAN_SAMPLE_KERNEL));
        warnings_add(warnings, WARNING_NOTE,
                     "%" PRId64 "%% of the waiting has no stack, as most waits under %d ms have "
                     "none; to see them all: %s",
                     100 * off_cpu->unplaced_ns / off_cpu->blocked_ns, WATCHED_WAIT_MS, remedy);
    }
}

static void warn_of_gaps(const struct stack_source *source, uint64_t lost)
{
    if (source->wait_watcher)
        warn_of_unplaced_waits(source);
    if (lost)
        warn_of_losses(source, lost);
    if (source->sampler.is_short_of_files)
        warnings_add(&source->recording->context->warnings, WARNING_NOTE,
                     "to save open files, only the CPUs that the threads could use at the start "
                     "were sampled");
    if (!source->plan.sees_kernel) {
        AUTO_FREE char *remedy =
            capability_remedy(CAN_SAMPLE_KERNEL, capability_try(CAN_SAMPLE_KERNEL));
        warnings_add(&source->recording->context->warnings, WARNING_NOTE, "%s; to sample it: %s",
                     source->clock_event == NO_ID
                         ? "time in the kernel is left out"
                         : "time in the kernel has no stacks, and shows as " MARK_KERNEL,
                     remedy);
    }
}

static void stacks_stop(void *state)
{
    struct stack_source *source = state;
    if (source->has_stopped)
        return;
    source->has_stopped = true;
    sampler_set_enabled(&source->sampler, false);
    ledger_read_last(&source->ledger);
}

static void explain_unsampled_time(const struct stack_source *source,
                                   const struct unsampled_time *time)
{
    struct warnings *warnings = &source->recording->context->warnings;
    // As much as any recording may lack, by the aim of being within 5% of the kernel's total.
    if (time->by_kind_ns[GAP_UNRECORDABLE] > time->total_ns / 20)
        warnings_add(warnings, WARNING_LOSS,
                     "'%s' is set-uid, has capabilities or is unreadable, so the kernel hides it "
                     "and its time shows as " MARK_UNSAMPLED "; record a plain copy of it",
                     profile_string(source->profile, time->unrecordable_name).ptr);
    if (time->by_kind_ns[GAP_GUESSED] > MAX(time->total_ns / 4, 20 * source->ledger.period_ns))
        warnings_add(warnings, WARNING_NOTE,
                     "much time went to threads or processes that were too short for a sample, "
                     "and shows as " MARK_UNSAMPLED "; raise %s to see into them",
                     setting_name(SETTING_FREQUENCY));
}

static void add_unsampled_time(struct stack_source *source, uint64_t lost)
{
    struct record_outcome *outcome = source->recording->outcome;
    struct cpu_totals totals = {
        .counted_ns = (int64_t)sampler_read_totals(&source->sampler, source->clock_event).count,
        .lost_ns = (int64_t)lost * source->ledger.period_ns};
    if (target_is_command(&source->request->target)) {
        totals.exact_ns = outcome->command.cpu_ns;
        totals.kernel_ns = outcome->command.kernel_ns;
    }
    struct unsampled_time time = ledger_close(&source->ledger, totals, source->end_ns);
    explain_unsampled_time(source, &time);
    add_unsampled_rows(source, &time);
}

// A busy recorder may stop sampling late, so what happened after the recording's end is dropped.
static struct error *stacks_finish(void *state)
{
    struct stack_source *source = state;
    struct recording *recording = source->recording;
    int64_t end_ns = source->profile->samples.start_ns + recording->outcome->duration_ns;
    source->end_ns = end_ns;
    source->has_flushed = true;
    drainer_stop(&source->drainer);
    listener_stop(&source->listener);
    TRY(stacks_drain(source));
    TRY(decoder_finish(source->decoder, &recording->context->warnings));
    off_cpu_flush(&source->off_cpu, end_ns, true);
    probes_finish(recording->probes, end_ns);

    uint64_t reported =
        (uint64_t)profile_find_metadata(source->profile, STR(META_SAMPLES_LOST))->number;
    uint64_t counted = 0;
    for (uint32_t event = 0; event < source->plan.events.len; event++)
        counted += sampler_read_totals(&source->sampler, event).lost;
    uint64_t lost = MAX(reported, counted);
    profile_set_number_metadata(source->profile, STR(META_SAMPLES_LOST), (int64_t)lost,
                                STR(UNIT_COUNT));
    if (source->clock_event != NO_ID)
        add_unsampled_time(source, lost);
    warn_of_gaps(source, lost);
    return NULL;
}

const struct record_source source_stacks = {
    .name = "stacks",
    .open = stacks_open,
    .start = stacks_start,
    .descriptor = stacks_descriptor,
    .drain = stacks_drain,
    .flush = stacks_flush,
    .has_ended = stacks_have_ended,
    .stop = stacks_stop,
    .finish = stacks_finish,
    .free = stacks_free,
};
