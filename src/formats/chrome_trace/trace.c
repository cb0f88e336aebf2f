// Adds a gathered trace to a profile.
//
// A duration event is either complete ("X"), or a beginning ("B") and an end ("E"). Each thread's
// events are paired, sorted and nested, and every stretch of time is counted for the stack of
// events that was open during it. Samples and V8's profiles are added as v8.h describes.

#include "formats/chrome_trace/trace.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/vec.h"
#include "formats/common/spans.h"
#include "formats/v8/v8.h"

// What the duration events of all threads have in common.
struct duration_sink {
    struct profile *profile;
    bool has_time, has_cpu;
    uint32_t time_metric, cpu_metric;
    int64_t last_ns;      // of any event, if it `has_time`
    id_list open_by_name; // the innermost event that waits for its end
    size_t unbegun, unended, overlapping;
};

// Most writers round starts and lengths to microseconds, each on its own.
enum { ROUNDING_NS = 1000 };

static int compare_starts(const void *first, const void *second)
{
    const struct duration_event *a = first, *b = second;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->order, b->order);
}

static int compare_nesting(const void *first, const void *second)
{
    const struct duration_event *a = first, *b = second;
    if (a->start_ns == b->start_ns && a->end_ns != b->end_ns)
        return COMPARE(b->end_ns, a->end_ns);
    return compare_starts(a, b);
}

static void sort_events(duration_list *events, int (*compare)(const void *, const void *))
{
    size_t sorted = 1;
    while (sorted < events->len && compare(&events->items[sorted - 1], &events->items[sorted]) < 0)
        sorted++;
    if (sorted < events->len)
        qsort(events->items, events->len, sizeof *events->items, compare);
}

// Of two events over the same time, the first in the file is the outer one. But a writer that
// adds each event as it ends, as Clang does, has them the other way round.
static void put_outer_events_first(duration_list *events)
{
    bool starts_fall = false;
    for (size_t i = 1; i < events->len; i++) {
        const struct duration_event *event = &events->items[i];
        if (event->phase != PHASE_COMPLETE || event->end_ns + ROUNDING_NS < event[-1].end_ns)
            return;
        starts_fall |= event->start_ns < event[-1].start_ns;
    }
    if (starts_fall)
        VEC_EACH (event, events)
            event->order = ~event->order;
}

// An end need not repeat the name of its beginning. Where a thread's ends do, the names help
// with events that are missing or out of order.
static bool ends_repeat_names(struct duration_sink *sink, const duration_list *events)
{
    uint32_t *marks = sink->open_by_name.items;
    bool repeats = false;
    VEC_EACH (event, events)
        if (event->phase == PHASE_BEGIN)
            marks[event->name] = 0;
    VEC_EACH (event, events)
        repeats |= event->phase == PHASE_END && event->name && marks[event->name] != NO_ID;
    VEC_EACH (event, events)
        marks[event->name] = NO_ID;
    return repeats;
}

struct pairing {
    struct duration_event *events;
    uint32_t *open_by_name;
    uint32_t *namesakes; // by event: the one of its name that was open when it began
    id_list open;        // outermost first, with some that have ended since
};

static void pairing_deinit(struct pairing *pairing)
{
    free(pairing->namesakes);
    VEC_FREE(&pairing->open);
}

static uint32_t innermost_open(struct pairing *pairing)
{
    id_list *open = &pairing->open;
    while (open->len && pairing->events[VEC_LAST(open)].phase != PHASE_BEGIN)
        open->len--;
    return open->len ? VEC_LAST(open) : NO_ID;
}

static void end_event(struct pairing *pairing, uint32_t begun, int64_t end_ns, int64_t cpu_end_ns)
{
    struct duration_event *event = &pairing->events[begun];
    event->phase = PHASE_COMPLETE;
    event->end_ns = end_ns;
    event->cpu_end_ns = cpu_end_ns;
    pairing->open_by_name[event->name] = pairing->namesakes[begun];
}

// Makes each beginning a complete event. The ends stay, with no length.
static void pair_events(struct duration_sink *sink, duration_list *events)
{
    VEC_RESIZE(&sink->open_by_name, intern_count(&sink->profile->strings), 0xff);
    bool uses_names = ends_repeat_names(sink, events);
    CLEANUP(pairing_deinit)
    struct pairing pairing = {.events = events->items,
                              .open_by_name = sink->open_by_name.items,
                              .namesakes = NEW(uint32_t, events->len)};
    const struct duration_event *stray = NULL;
    int64_t last_ns = INT64_MIN;
    for (uint32_t at = 0; at < events->len; at++) {
        struct duration_event *event = &events->items[at];
        uint32_t *namesake = &pairing.open_by_name[event->name];
        last_ns = MAX(last_ns, event->end_ns);
        if (event->phase == PHASE_END) {
            uint32_t begun = uses_names && event->name ? *namesake : innermost_open(&pairing);
            if (begun != NO_ID) {
                end_event(&pairing, begun, event->end_ns, event->cpu_end_ns);
            } else {
                stray = event;
                sink->unbegun++;
            }
        } else if (event->phase != PHASE_BEGIN) {
            continue;
        } else if (stray && stray->name == event->name && stray->end_ns == event->start_ns) {
            stray = NULL; // an event of no length, whose end was written first
            sink->unbegun--;
        } else {
            pairing.namesakes[at] = *namesake;
            *namesake = at;
            VEC_PUSH(&pairing.open, at);
        }
    }
    for (uint32_t begun; (begun = innermost_open(&pairing)) != NO_ID; sink->unended++)
        end_event(&pairing, begun, last_ns, NO_TIME);
}

struct open_event {
    const struct duration_event *event;
    __int128_t inner_cpu_ns;
};

struct nesting {
    struct duration_sink *sink;
    struct span_track track;
    VEC(struct open_event) open;
};

// The thread's clock is known only at the ends of events, so what is an event's own is not
// divided among its stretches.
static void add_own_cpu(struct nesting *nesting, const struct open_event *open, int64_t cpu_ns)
{
    struct duration_sink *sink = nesting->sink;
    if (cpu_ns <= open->inner_cpu_ns)
        return;
    if (!sink->has_cpu)
        sink->cpu_metric =
            profile_add_metric(sink->profile, STR("cpu-duration"), STR(UNIT_NANOSECONDS));
    sink->has_cpu = true;
    uint32_t row = profile_add_sample(sink->profile, nesting->track.stack, nesting->track.labels,
                                      open->event->start_ns);
    profile_add_integer(sink->profile, row, sink->cpu_metric,
                        (int64_t)(cpu_ns - open->inner_cpu_ns));
}

static void close_innermost(struct nesting *nesting, int64_t latest_ns)
{
    struct open_event open = nesting->open.items[--nesting->open.len];
    const struct duration_event *event = open.event;
    bool has_cpu = event->cpu_start_ns != NO_TIME && event->cpu_end_ns != NO_TIME;
    int64_t cpu_ns = has_cpu ? event->cpu_end_ns - event->cpu_start_ns : 0;
    add_own_cpu(nesting, &open, cpu_ns);
    if (nesting->open.len)
        VEC_LAST(&nesting->open).inner_cpu_ns += MAX(cpu_ns, open.inner_cpu_ns);
    spans_close(&nesting->track, MIN(event->end_ns, latest_ns));
}

// An event that outlasts the one in which it starts is inside it, and keeps it open, if most of it
// is. Otherwise it cuts that one short. Either way no time is lost or counted twice.
static void open_event(struct nesting *nesting, const struct duration_event *event)
{
    bool overlaps = false;
    while (nesting->open.len) {
        int64_t outer_end_ns = VEC_LAST(&nesting->open).event->end_ns;
        int64_t inside_ns = outer_end_ns - event->start_ns;
        int64_t outside_ns = event->end_ns - outer_end_ns;
        overlaps |= MIN(inside_ns, outside_ns) > ROUNDING_NS;
        if (inside_ns > outside_ns)
            break;
        close_innermost(nesting, event->start_ns);
    }
    nesting->sink->overlapping += overlaps;
    spans_open(&nesting->track, event->start_ns, event->location);
    VEC_PUSH(&nesting->open, {event});
}

// Adds the metrics `duration` and, where the events have it, `cpu-duration`. It changes `events`,
// which must not be empty.
static void duration_sink_add_thread(struct duration_sink *sink, duration_list *events,
                                     uint32_t labels)
{
    if (!sink->has_time) {
        sink->time_metric =
            profile_add_metric(sink->profile, STR("duration"), STR(UNIT_NANOSECONDS));
        sink->has_time = true;
        sink->last_ns = INT64_MIN;
    }
    VEC_EACH (event, events)
        sink->last_ns = MAX(sink->last_ns, event->end_ns);
    put_outer_events_first(events);
    sort_events(events, compare_starts);
    pair_events(sink, events);

    size_t kept = 0;
    VEC_EACH (event, events)
        if (event->end_ns > event->start_ns)
            events->items[kept++] = *event;
    events->len = kept;
    sort_events(events, compare_nesting);

    struct nesting nesting = {
        .sink = sink, .track = span_track_of(sink->profile, labels, sink->time_metric, true)};
    VEC_EACH (event, events)
        open_event(&nesting, event);
    while (nesting.open.len)
        close_innermost(&nesting, INT64_MAX);
    VEC_FREE(&nesting.open);
}

// Warns of the events that didn't pair or nest.
static void duration_sink_finish(const struct duration_sink *sink, struct warnings *warnings)
{
    if (sink->unbegun)
        warnings_add(warnings, WARNING_LOSS, "skipped the end of %zu event%s that never began",
                     sink->unbegun, number_plural(sink->unbegun));
    if (sink->unended)
        warnings_add(warnings, WARNING_NOTE,
                     "%zu event%s never ended, and counted up to the last time of the thread",
                     sink->unended, number_plural(sink->unended));
    if (sink->overlapping)
        warnings_add(warnings, WARNING_DOUBT,
                     "%zu event%s overlapped another without nesting; shared time counts once",
                     sink->overlapping, number_plural(sink->overlapping));
}

static void duration_sink_deinit(struct duration_sink *sink)
{
    VEC_FREE(&sink->open_by_name);
}

void trace_deinit(struct trace *trace)
{
    VEC_EACH (thread, &trace->threads) {
        VEC_FREE(&thread->durations);
        VEC_FREE(&thread->samples);
    }
    VEC_EACH (part, &trace->parts)
        cpu_profile_deinit(&part->content);
    VEC_FREE(&trace->threads);
    VEC_FREE(&trace->process_names);
    VEC_FREE(&trace->parts);
    intern_deinit(&trace->thread_keys);
    intern_deinit(&trace->process_keys);
    intern_deinit(&trace->profile_keys);
    intern_deinit(&trace->frame_keys);
    call_tree_deinit(&trace->stack_frames);
}

struct trace_thread *trace_thread(struct trace *trace, struct trace_id pid, struct trace_id tid)
{
    struct trace_id key[] = {pid, tid};
    uint32_t at = intern_add_array(&trace->thread_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (at == trace->threads.len)
        VEC_PUSH(&trace->threads, {pid, tid});
    return &trace->threads.items[at];
}

uint32_t *trace_process_name(struct trace *trace, struct trace_id pid)
{
    uint32_t at = intern_add_array(&trace->process_keys, &pid, 1, sizeof pid) - 1;
    if (at == trace->process_names.len)
        VEC_PUSH(&trace->process_names, (uint32_t)pid.name);
    return &trace->process_names.items[at];
}

// `event` is a string, or 0.
static uint32_t thread_labels(struct trace *trace, const struct trace_thread *thread,
                              uint32_t event)
{
    struct profile *profile = trace->profile;
    uint32_t name = thread->name ?: (uint32_t)thread->tid.name;
    uint32_t process = *trace_process_name(trace, thread->pid);
    struct label labels[5];
    size_t count = 0;
    if (name)
        labels[count++] = label_of_text(profile_intern(profile, STR(LABEL_COMM)), name);
    if (process)
        labels[count++] = label_of_text(profile_intern(profile, STR("process")), process);
    if (!thread->pid.name)
        labels[count++] =
            label_of_number(profile_intern(profile, STR(LABEL_PID)), thread->pid.number);
    if (!thread->tid.name)
        labels[count++] =
            label_of_number(profile_intern(profile, STR(LABEL_TID)), thread->tid.number);
    if (event)
        labels[count++] = label_of_text(profile_intern(profile, STR("event")), event);
    return profile_add_labels(profile, labels, count);
}

// Metadata events have a time of 0, so only those that give samples can start the profile.
static int64_t first_time_ns(const struct trace *trace)
{
    int64_t first_ns = INT64_MAX;
    VEC_EACH (thread, &trace->threads) {
        VEC_EACH (event, &thread->durations)
            first_ns = MIN(first_ns, event->start_ns);
        VEC_EACH (sample, &thread->samples)
            first_ns = MIN(first_ns, sample->time_ns);
    }
    VEC_EACH (part, &trace->parts) {
        int64_t start_ns =
            part->kind == PART_WHOLE ? cpu_profile_start_ns(&part->content) : part->time_ns;
        if (start_ns != NO_TIME)
            first_ns = MIN(first_ns, start_ns);
    }
    return first_ns == INT64_MAX ? NO_TIME : first_ns;
}

// The last chunk comes from another thread than the rest, and so may be written before them.
static int compare_parts(const void *first, const void *second)
{
    const struct profile_part *a = first, *b = second;
    return a->profile_id != b->profile_id ? COMPARE(a->profile_id, b->profile_id)
           : a->kind != b->kind           ? COMPARE(a->kind, b->kind)
           : a->time_ns != b->time_ns     ? COMPARE(a->time_ns, b->time_ns)
                                          : COMPARE(a->order, b->order);
}

static struct error *add_profiles(struct trace *trace, struct cpu_sink *sink,
                                  struct warnings *warnings)
{
    struct profile_part *parts = trace->parts.items;
    if (trace->parts.len)
        qsort(parts, trace->parts.len, sizeof *parts, compare_parts);
    for (size_t at = 0; at < trace->parts.len;) {
        struct profile_part *first = &parts[at++];
        CLEANUP(cpu_profile_deinit) struct cpu_profile joined = {.start = first->time_ns};
        if (first->kind != PART_WHOLE)
            cpu_profile_append(&joined, &first->content);
        for (; at < trace->parts.len && parts[at].profile_id == first->profile_id; at++) {
            cpu_profile_append(&joined, &parts[at].content);
            cpu_profile_deinit(&parts[at].content);
        }
        uint32_t labels = thread_labels(trace, &trace->threads.items[first->thread], 0);
        TRY(cpu_sink_add_profile(sink, first->kind == PART_WHOLE ? &first->content : &joined,
                                 labels, warnings));
    }
    return NULL;
}

// The metrics of the samples' weights. Different events, such as cycles and cache misses, don't add
// up, so each gets a metric of its own too.
struct weight_metrics {
    uint32_t of_all;  // NO_ID if every weight is 1
    id_list by_event; // by the event's name, where there are several; NO_ID until first used
};

static void weight_metrics_deinit(struct weight_metrics *weights)
{
    VEC_FREE(&weights->by_event);
}

// The metric after it counts its samples.
static uint32_t metric_of_event(struct profile *profile, struct weight_metrics *weights,
                                uint32_t event)
{
    VEC_RESIZE(&weights->by_event, intern_count(&profile->strings), 0xff);
    uint32_t *metric = &weights->by_event.items[event];
    if (*metric != NO_ID)
        return *metric;
    struct str name = profile_string(profile, event);
    AUTO_FREE char *count_name = memory_printf("%.*s:" METRIC_SAMPLES, STR_ARGS(name));
    *metric = profile_add_metric(profile, name, STR(UNIT_COUNT));
    uint32_t counter = profile_add_metric(profile, str_of(count_name), STR(UNIT_COUNT));
    profile->samples.metrics.items[*metric].counter = counter;
    profile->samples.metrics.items[counter].counter = counter;
    return *metric;
}

static void add_weight(struct trace *trace, struct weight_metrics *weights, uint32_t row,
                       const struct trace_sample *sample)
{
    if (weights->of_all != NO_ID)
        profile_add_number(trace->profile, row, weights->of_all, sample->weight);
    if (!trace->has_several_events || !sample->event)
        return;
    uint32_t metric = metric_of_event(trace->profile, weights, sample->event);
    profile_add_number(trace->profile, row, metric, sample->weight);
    profile_add_integer(trace->profile, row, metric + 1, 1);
}

// As in V8's profiles, a sample lasts until the next, and the last one gets the mean length.
static void add_thread_samples(struct trace *trace, struct trace_thread *thread,
                               struct cpu_sink *sink, struct weight_metrics *weights)
{
    VEC_SORT_BY_KEY(&thread->samples);
    const struct trace_sample *first = thread->samples.items, *last = &VEC_LAST(&thread->samples);
    int64_t mean_ns = (last->time_ns - first->time_ns) / MAX(last - first, 1);
    uint32_t labels = NO_LABELS;
    VEC_EACH (sample, &thread->samples) {
        if (sample == first || sample->event != sample[-1].event)
            labels = thread_labels(trace, thread, trace->has_several_events ? sample->event : 0);
        struct cpu_sample own = {sample->frame, 0, sample->time_ns,
                                 sample == last ? mean_ns : sample[1].time_ns - sample->time_ns};
        uint32_t row = cpu_sink_add_sample(sink, &trace->stack_frames, own, labels);
        add_weight(trace, weights, row, sample);
    }
}

static struct error *add_listed_samples(struct trace *trace, struct cpu_sink *sink,
                                        struct warnings *warnings)
{
    struct profile *profile = trace->profile;
    TRY(call_tree_link(&trace->stack_frames, profile, warnings));
    CLEANUP(weight_metrics_deinit) struct weight_metrics weights = {NO_ID};
    if (trace->has_weights) {
        cpu_sink_need_metrics(sink, true);
        weights.of_all = profile_add_metric(profile, STR("weight"), STR(UNIT_COUNT));
        profile->samples.metrics.items[weights.of_all].counter = sink->count_metric;
        profile->samples.default_metric = weights.of_all;
    }
    VEC_EACH (thread, &trace->threads) {
        if (thread->samples.len) {
            cpu_sink_need_metrics(sink, true);
            add_thread_samples(trace, thread, sink, &weights);
        }
    }
    if (trace->has_several_events)
        profile->samples.default_metric = metric_of_event(profile, &weights, trace->first_event);
    return NULL;
}

struct error *trace_add_to_profile(struct trace *trace, struct warnings *warnings)
{
    struct profile *profile = trace->profile;
    profile->samples.start_ns = first_time_ns(trace);
    struct cpu_sink samples = cpu_sink_of(profile);
    TRY(add_profiles(trace, &samples, warnings));
    TRY(add_listed_samples(trace, &samples, warnings));

    CLEANUP(duration_sink_deinit) struct duration_sink durations = {.profile = profile};
    VEC_EACH (thread, &trace->threads) {
        if (thread->durations.len)
            duration_sink_add_thread(&durations, &thread->durations,
                                     thread_labels(trace, thread, 0));
        VEC_FREE(&thread->durations);
    }
    int64_t length_ns;
    if (durations.has_time &&
        !__builtin_sub_overflow(MAX(durations.last_ns, profile->samples.last_ns),
                                profile->samples.start_ns, &length_ns))
        profile_set_number_metadata(profile, STR(META_DURATION), length_ns, STR(UNIT_NANOSECONDS));
    if (durations.has_time && !samples.added)
        profile->samples.default_metric = durations.time_metric;
    duration_sink_finish(&durations, warnings);
    if (trace->untimed)
        warnings_add(warnings, WARNING_LOSS, "skipped %zu event%s without a time or a length",
                     trace->untimed, number_plural(trace->untimed));
    return cpu_sink_finish(&samples, warnings);
}
