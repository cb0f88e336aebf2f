#include "perf/sample_counter.h"

#include <inttypes.h>

#include "base/memory.h"

void sample_counter_init(struct sample_counter *sample_counter, struct profile *profile,
                         const struct event_table *events, const char *filter)
{
    *sample_counter = (struct sample_counter){events, {profile, filter}};
    profile->default_root = sample_counter->comm_key = profile_intern(profile, STR(LABEL_COMM));
    sample_counter->pid_key = profile_intern(profile, STR(LABEL_PID));
    sample_counter->tid_key = profile_intern(profile, STR(LABEL_TID));
    sample_counter->cpu_key = profile_intern(profile, STR(LABEL_CPU));
}

void sample_counter_deinit(struct sample_counter *sample_counter)
{
    event_metrics_deinit(&sample_counter->metrics);
    VEC_FREE(&sample_counter->columns);
    intern_deinit(&sample_counter->counters);
    VEC_FREE(&sample_counter->last_totals);
}

// A thread whose name was never recorded is called as perf calls it.
static uint32_t thread_name(struct profile *profile, const struct task *thread)
{
    if (thread->name)
        return thread->name;
    AUTO_FREE char *name = memory_printf(":%" PRId32, (int32_t)thread->tid);
    return profile_intern(profile, thread->tid ? str_of(name) : STR("swapper"));
}

uint32_t sample_counter_labels(struct sample_counter *sample_counter, struct task *thread,
                               const struct record_origin *origin)
{
    if (thread->labels != NO_ID && thread->labels_cpu == origin->cpu &&
        thread->labels_pid == origin->pid)
        return thread->labels;
    struct profile *profile = sample_counter->metrics.profile;
    struct label labels[] = {
        label_of_text(sample_counter->comm_key, thread_name(profile, thread)),
        label_of_number(sample_counter->pid_key, (int32_t)origin->pid),
        label_of_number(sample_counter->tid_key, (int32_t)origin->tid),
        label_of_number(sample_counter->cpu_key, origin->cpu),
    };
    thread->labels_cpu = origin->cpu;
    thread->labels_pid = origin->pid;
    return thread->labels =
               profile_add_labels(profile, labels, COUNT_OF(labels) - (origin->cpu == NO_ID));
}

static void sample_counter_event(struct sample_counter *sample_counter, uint32_t event,
                                 const struct perf_sample *sample, uint64_t period, uint32_t stack,
                                 uint32_t labels)
{
    if (event >= sample_counter->columns.len)
        VEC_RESIZE(&sample_counter->columns, (size_t)event + 1, 0xff);
    struct event_columns *columns = &sample_counter->columns.items[event];
    const struct perf_event *description = &sample_counter->events->list.items[event];
    if (columns->name == NO_ID)
        *columns = event_metrics_get(&sample_counter->metrics, str_of(description->name), true);
    uint64_t time_ns = sample->origin.time_ns;
    event_metrics_add_sample(&sample_counter->metrics, *columns, stack, labels,
                             time_ns && time_ns <= INT64_MAX ? (int64_t)time_ns : NO_TIME,
                             (int64_t)MIN(period, (uint64_t)INT64_MAX));
}

// How far a counter has moved since its last sample. An inherited one counts for each thread.
static uint64_t counter_advance(struct sample_counter *sample_counter, uint64_t id, uint64_t thread,
                                uint64_t total)
{
    uint64_t key[] = {id, thread};
    uint32_t counter = intern_add_array(&sample_counter->counters, key, COUNT_OF(key), sizeof *key);
    VEC_RESIZE(&sample_counter->last_totals, intern_count(&sample_counter->counters), 0);
    uint64_t last = sample_counter->last_totals.items[counter];
    sample_counter->last_totals.items[counter] = total;
    return total >= last ? total - last : total;
}

void sample_counter_add(struct sample_counter *sample_counter, const struct perf_sample *sample,
                        uint32_t stack, uint32_t labels)
{
    const struct perf_event_attr *attr =
        &sample_counter->events->list.items[sample->origin.event].attr;
    if (!sample->counters.len || !(attr->read_format & PERF_FORMAT_ID)) {
        sample_counter_event(sample_counter, sample->origin.event, sample, sample->period, stack,
                             labels);
        return;
    }
    // With "{a,b}:S" only the group's leader samples, and it reads all the counters.
    struct str counters = sample->counters;
    for (uint64_t id, total; sample_next_counter(attr, &counters, &id, &total);) {
        uint32_t event = events_find(sample_counter->events, id);
        uint64_t period =
            counter_advance(sample_counter, id, attr->inherit ? sample->origin.tid : 0, total);
        if (event != NO_ID && period)
            sample_counter_event(sample_counter, event, sample, period, stack, labels);
    }
}
