#include "formats/chrome_trace/durations.h"

#include "base/memory.h"
#include "base/number.h"
#include "formats/common/spans.h"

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
    struct pairing pairing = {events->items, sink->open_by_name.items, NEW(uint32_t, events->len)};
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

void duration_sink_add_thread(struct duration_sink *sink, duration_list *events, uint32_t labels)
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

    struct nesting nesting = {sink, span_track_of(sink->profile, labels, sink->time_metric, true)};
    VEC_EACH (event, events)
        open_event(&nesting, event);
    while (nesting.open.len)
        close_innermost(&nesting, INT64_MAX);
    VEC_FREE(&nesting.open);
}

void duration_sink_finish(const struct duration_sink *sink, struct warnings *warnings)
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

void duration_sink_deinit(struct duration_sink *sink)
{
    VEC_FREE(&sink->open_by_name);
}
