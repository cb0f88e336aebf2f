#include "perf/throttling.h"

#include "base/number.h"

// The tick of the slowest kernel, with HZ=100. A stopped event also stays so while its thread is
// off the CPU, and a longer pause must include such a wait.
enum { LONGEST_TICK_NS = 10000000 };

// As for lost samples. A hardware event is often throttled once or twice while its period settles.
static const double share_that_matters = 0.05;

// The other keys start with an event's number, which is below these.
static const uint64_t of_stream = UINT64_MAX, of_thread = UINT64_MAX - 1;

void throttling_deinit(struct throttling *throttling)
{
    intern_deinit(&throttling->keys);
    VEC_FREE(&throttling->latest);
    VEC_FREE(&throttling->paused);
}

static uint32_t key_of(struct throttling *throttling, uint64_t kind, uint64_t id)
{
    uint64_t parts[] = {kind, id};
    uint32_t key = intern_add_array(&throttling->keys, parts, COUNT_OF(parts), sizeof *parts);
    VEC_RESIZE(&throttling->latest, intern_count(&throttling->keys), 0);
    VEC_RESIZE(&throttling->paused, intern_count(&throttling->keys), 0);
    return key;
}

void throttling_pause(struct throttling *throttling, const struct record_origin *origin,
                      uint64_t stream)
{
    throttling->pause_count++;
    uint32_t key = key_of(throttling, origin->event, origin->tid);
    uint32_t stream_key = key_of(throttling, of_stream, stream);
    uint32_t thread_key = key_of(throttling, of_thread, origin->tid);
    throttling->paused.items[stream_key] = throttling->paused.items[thread_key] = key;
    throttling->latest.items[key].paused_ns = origin->time_ns;
}

void throttling_note_sample(struct throttling *throttling, const struct perf_sample *sample,
                            uint32_t stack, uint32_t labels)
{
    uint32_t key = key_of(throttling, sample->origin.event, sample->origin.tid);
    struct latest_sample *latest = &throttling->latest.items[key];
    uint64_t now_ns = sample->origin.time_ns;
    uint64_t counting_ns =
        latest->resumed_ns && latest->resumed_ns < now_ns ? now_ns - latest->resumed_ns : 0;
    *latest = (struct latest_sample){sample->origin, stack,  labels,           sample->period,
                                     counting_ns,    now_ns, latest->paused_ns};
}

// How much the event counts in a nanosecond. The kernel's other software events and its tracepoints
// come in bursts, so nothing is assumed of those.
static double rate_of(const struct perf_event_attr *attr, const struct latest_sample *latest)
{
    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK;
    if (attr->type == PERF_TYPE_TRACEPOINT || !latest->counting_ns)
        return 0;
    return (double)latest->period / (double)latest->counting_ns;
}

static bool end_pause(struct throttling *throttling, const struct event_table *events, uint32_t key,
                      uint64_t time_ns, struct latest_sample *hidden)
{
    struct latest_sample *latest = &throttling->latest.items[throttling->paused.items[key]];
    throttling->paused.items[key] = 0;
    if (!latest->paused_ns)
        return false;
    uint64_t length_ns = time_ns - latest->paused_ns;
    latest->paused_ns = 0;
    latest->resumed_ns = time_ns;
    int64_t amount;
    if (!latest->period || length_ns > LONGEST_TICK_NS ||
        !number_round((double)length_ns *
                          rate_of(&events->list.items[latest->origin.event].attr, latest),
                      &amount))
        return false;
    throttling->hidden_samples += (double)amount / (double)latest->period;
    *hidden = *latest;
    hidden->origin.time_ns = time_ns;
    hidden->period = (uint64_t)amount;
    return amount > 0;
}

bool throttling_resume(struct throttling *throttling, const struct event_table *events,
                       uint64_t stream, uint64_t time_ns, struct latest_sample *hidden)
{
    return end_pause(throttling, events, key_of(throttling, of_stream, stream), time_ns, hidden);
}

bool throttling_leave(struct throttling *throttling, const struct event_table *events, uint32_t tid,
                      uint64_t time_ns, struct latest_sample *hidden)
{
    return end_pause(throttling, events, key_of(throttling, of_thread, tid), time_ns, hidden);
}

void throttling_warn(const struct throttling *throttling, uint64_t samples,
                     struct warnings *warnings)
{
    double hidden = throttling->hidden_samples;
    if (hidden > 0 && hidden >= share_that_matters * (hidden + (double)samples))
        warnings_add(
            warnings, WARNING_LOSS,
            "the kernel throttled sampling for %.0f%% of the time, which is estimated from "
            "the sample before each pause; record at a lower frequency",
            100 * hidden / (hidden + (double)samples));
}
