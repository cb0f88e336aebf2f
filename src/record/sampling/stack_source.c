#include "record/sampling/stack_source.h"

#include "base/memory.h"
#include "perf/event_metrics.h"
#include "record/clock.h"
#include "record/process/proc.h"
#include "record/sampling/attach.h"
#include "record/sampling/drainer.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE ARCH_AARCH64
#else
#define OWN_ARCHITECTURE ARCH_OTHER
#endif

struct stack_source {
    struct stack_request request;
    struct profile *profile;
    id_list pids; // none for the whole machine
    struct sampling_plan plan;
    struct sampler sampler;
    struct drainer drainer;
    struct decoder *decoder;
    struct event_metrics metrics;
    VEC(struct event_columns) columns; // by place in the plan
    struct off_cpu off_cpu;

    struct round last_round; // some of whose records the decoder has yet to come to
    int64_t decoded_ns;      // all that happened before this has been decoded
    int64_t end_ns;
    bool has_flushed;
    struct stack_summary summary;
};

static bool take_sample(void *arg, const struct perf_sample *sample, uint32_t stack,
                        uint32_t labels)
{
    struct stack_source *source = arg;
    struct off_cpu *off_cpu = &source->off_cpu;
    const struct planned_event *event = &source->plan.events.items[sample->origin.event];
    if (event->role == ROLE_SWITCHES)
        off_cpu_note_switch_stack(off_cpu, sample->origin.tid, stack);
    if (event->role != ROLE_MEASURE || (int64_t)sample->origin.time_ns > source->end_ns)
        return true;

    if (source->request.options->records_waiting) {
        off_cpu_note_running(off_cpu, sample);
        labels = off_cpu_label(off_cpu, labels, STATE_RUNNING);
    }
    struct profile *profile = source->profile;
    struct event_columns columns = source->columns.items[sample->origin.event];
    uint32_t row = profile_add_sample(profile, stack, labels, (int64_t)sample->origin.time_ns);
    profile_add_integer(profile, row, columns.count, 1);
    profile_add_integer(profile, row, columns.weight, (int64_t)sample->period);
    if (event->attr.context_switch)
        profile_add_integer(profile, row, off_cpu->wall_metric, (int64_t)sample->period);
    source->summary.samples++;
    return true;
}

static void take_change(void *arg, enum thread_change change, const struct record_origin *origin,
                        uint32_t labels)
{
    struct stack_source *source = arg;
    if ((int64_t)origin->time_ns <= source->end_ns)
        off_cpu_note_change(&source->off_cpu, change, origin, labels);
}

static void add_metrics(struct stack_source *source)
{
    struct profile *profile = source->profile;
    source->metrics.profile = profile;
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
    if (source->request.options->records_waiting)
        off_cpu_init(&source->off_cpu, profile);
}

struct error *stack_source_new(const struct stack_request *request, struct profile *profile,
                               struct warnings *warnings, struct stack_source **result)
{
    struct stack_source *source = *result = NEW(struct stack_source, 1);
    source->request = *request;
    source->profile = profile;
    source->end_ns = INT64_MAX;
    VEC_EACH (pid, request->pids)
        VEC_PUSH(&source->pids, *pid);
    TRY(plan_init(&source->plan, request->options, request->target, warnings));
    source->summary.misses_kernel = !source->plan.sees_kernel;

    struct decoder_options options = {
        .symbols = request->symbols,
        .is_live = true,
        .observer = {source, take_sample, request->options->records_waiting ? take_change : NULL},
    };
    source->decoder = decoder_new(profile, &options);
    decoder_set_architecture(source->decoder, OWN_ARCHITECTURE);
    add_metrics(source);
    struct event_table *events = decoder_events(source->decoder);
    TRY(sampler_open(&source->sampler, &source->plan, &source->pids, events));
    return drainer_start(&source->drainer, &source->sampler, events);
}

void stack_source_free(struct stack_source *source)
{
    if (!source)
        return;
    drainer_deinit(&source->drainer);
    sampler_close(&source->sampler);
    decoder_free(source->decoder);
    buffer_deinit(&source->last_round.records);
    off_cpu_deinit(&source->off_cpu);
    event_metrics_deinit(&source->metrics);
    plan_deinit(&source->plan);
    VEC_FREE(&source->columns);
    VEC_FREE(&source->pids);
    free(source);
}

void stack_source_start(struct stack_source *source)
{
    if (target_is_command(source->request.target))
        return;
    sampler_set_enabled(&source->sampler, true);
    if (source->request.target->is_machine)
        proc_list_processes(&source->pids);
    struct off_cpu *off_cpu = source->request.options->records_waiting ? &source->off_cpu : NULL;
    VEC_EACH (pid, &source->pids)
        attach_add_process(source->decoder, off_cpu, *pid, source->profile->samples.start_ns);
}

int stack_source_fd(const struct stack_source *source)
{
    return source->drainer.ready_fd;
}

static void decode_round(struct stack_source *source, struct round round)
{
    for (struct str rest = buffer_str(&round.records); rest.len;) {
        size_t size = record_size(rest);
        decoder_add_record(source->decoder, str_first(rest, size), true);
        rest = str_skip(rest, size);
    }
    decoder_end_round(source->decoder);
    source->decoded_ns = source->last_round.time_ns;
    drainer_give_back(&source->drainer, source->last_round);
    source->last_round = round;
}

void stack_source_decode(struct stack_source *source)
{
    round_list rounds = drainer_take(&source->drainer);
    VEC_EACH (round, &rounds)
        decode_round(source, *round);
    VEC_FREE(&rounds);
    // The first names take long to read. While the program rests, that costs it nothing, and the
    // user need not wait for it at the end.
    if (!source->has_flushed && !source->last_round.records.len)
        decoder_resolve(source->decoder, NULL);
}

bool stack_source_has_ended(struct stack_source *source)
{
    return !source->request.target->is_machine && sampler_has_ended(&source->sampler);
}

void stack_source_flush(struct stack_source *source)
{
    source->has_flushed = true;
    stack_source_decode(source);
    decoder_resolve(source->decoder, NULL);
    off_cpu_flush(&source->off_cpu, source->decoded_ns);
}

struct error *stack_source_finish(struct stack_source *source, int64_t end_ns,
                                  struct warnings *warnings)
{
    source->end_ns = end_ns;
    source->has_flushed = true;
    sampler_set_enabled(&source->sampler, false);
    drainer_stop(&source->drainer);
    stack_source_decode(source);
    TRY(decoder_finish(source->decoder, NULL, warnings));
    off_cpu_flush(&source->off_cpu, end_ns);

    uint64_t reported =
        (uint64_t)profile_find_metadata(source->profile, STR(META_SAMPLES_LOST))->number;
    uint64_t counted = sampler_count_losses(&source->sampler);
    source->summary.lost = MAX(reported, counted);
    profile_set_number_metadata(source->profile, STR(META_SAMPLES_LOST),
                                (int64_t)source->summary.lost, STR(UNIT_COUNT));
    return NULL;
}

struct stack_summary stack_source_summary(const struct stack_source *source)
{
    return source->summary;
}
