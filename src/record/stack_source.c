#include "record/stack_source.h"

#include "base/memory.h"
#include "perf/event_metrics.h"
#include "record/census.h"
#include "record/clock.h"
#include "record/drainer.h"
#include "record/proc.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE ARCH_AARCH64
#else
#define OWN_ARCHITECTURE ARCH_OTHER
#endif

struct stack_source {
    struct stack_request request;
    struct run *run;
    id_list pids; // none for the whole machine
    struct sampling_plan plan;
    struct sampler sampler;
    struct drainer drainer;
    struct decoder *decoder;
    struct event_metrics metrics;
    VEC(struct event_columns) columns; // by place in the plan
    struct waits waits;

    struct round last_round; // some of whose records the decoder has yet to come to
    int64_t decoded_ns;      // all that happened before this has been decoded
    int64_t end_ns;
    bool has_flushed;
    struct stack_summary summary;
};

static bool take_sample(void *context, const struct perf_sample *sample, uint32_t stack,
                        uint32_t labels)
{
    struct stack_source *source = context;
    struct waits *waits = &source->waits;
    const struct planned_event *event = &source->plan.events.items[sample->origin.event];
    if (event->role == ROLE_SWITCHES)
        waits_note_switch_stack(waits, sample->origin.tid, stack);
    if (event->role != ROLE_MEASURE || (int64_t)sample->origin.time_ns > source->end_ns)
        return true;

    if (source->request.options->records_waiting) {
        waits_note_running(waits, sample);
        labels = waits_label(waits, labels, STATE_RUNNING);
    }
    struct run *run = source->run;
    struct event_columns columns = source->columns.items[sample->origin.event];
    uint32_t row = run_add_sample(run, stack, labels, (int64_t)sample->origin.time_ns);
    run_add_whole(run, row, columns.count, 1);
    run_add_whole(run, row, columns.weight, (int64_t)sample->period);
    if (event->attr.context_switch)
        run_add_whole(run, row, waits->wall_metric, (int64_t)sample->period);
    source->summary.samples++;
    return true;
}

static void take_change(void *context, enum thread_change change,
                        const struct record_origin *origin, uint32_t labels)
{
    struct stack_source *source = context;
    if ((int64_t)origin->time_ns <= source->end_ns)
        waits_note_change(&source->waits, change, origin, labels);
}

static void add_metrics(struct stack_source *source)
{
    struct run *run = source->run;
    source->metrics.run = run;
    VEC_EACH (event, &source->plan.events) {
        VEC_PUSH(&source->columns, {0});
        if (event->role != ROLE_MEASURE)
            continue;
        if (!run->samples.metrics.len && !event->attr.freq) {
            bool is_clock = event->attr.type == PERF_TYPE_SOFTWARE;
            run_set_number_fact(run, STR(FACT_PERIOD), (int64_t)event->attr.sample_period,
                                is_clock ? STR(UNIT_NANOSECONDS) : STR(UNIT_COUNT));
            run_set_text_fact(run, STR(FACT_PERIOD_TYPE), event->name);
        }
        VEC_LAST(&source->columns) = event_metrics_get(&source->metrics, event->name, true);
    }
    if (source->request.options->records_waiting)
        waits_init(&source->waits, run);
}

struct error *stack_source_new(const struct stack_request *request, struct run *run,
                               struct warnings *warnings, struct stack_source **result)
{
    struct stack_source *source = *result = NEW(struct stack_source, 1);
    source->request = *request;
    source->run = run;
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
    source->decoder = decoder_new(run, &options);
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
    waits_deinit(&source->waits);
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
    struct waits *waits = source->request.options->records_waiting ? &source->waits : NULL;
    VEC_EACH (pid, &source->pids)
        census_add_process(source->decoder, waits, *pid, source->run->samples.start_ns);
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
    waits_flush(&source->waits, source->decoded_ns);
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
    waits_flush(&source->waits, end_ns);

    uint64_t reported = (uint64_t)run_find_fact(source->run, STR(FACT_SAMPLES_LOST))->number;
    uint64_t counted = sampler_count_losses(&source->sampler);
    source->summary.lost = MAX(reported, counted);
    run_set_number_fact(source->run, STR(FACT_SAMPLES_LOST), (int64_t)source->summary.lost,
                        STR(UNIT_COUNT));
    return NULL;
}

struct stack_summary stack_source_summary(const struct stack_source *source)
{
    return source->summary;
}
