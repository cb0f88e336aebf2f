#include "perf/tally.h"

#include <inttypes.h>

#include "base/memory.h"

void tally_init(struct tally *tally, struct run *run, const struct event_table *events,
                const char *filter)
{
    *tally = (struct tally){events, {run, filter}};
    run->default_root = tally->comm_key = run_intern(run, STR(LABEL_COMM));
    tally->pid_key = run_intern(run, STR(LABEL_PID));
    tally->tid_key = run_intern(run, STR(LABEL_TID));
    tally->cpu_key = run_intern(run, STR(LABEL_CPU));
}

void tally_deinit(struct tally *tally)
{
    event_metrics_deinit(&tally->metrics);
    VEC_FREE(&tally->columns);
    intern_deinit(&tally->counters);
    VEC_FREE(&tally->last_totals);
}

// A thread whose name was never recorded is called as perf calls it.
static uint32_t thread_name(struct run *run, const struct task *thread)
{
    if (thread->name)
        return thread->name;
    AUTO_FREE char *name = memory_printf(":%" PRId32, (int32_t)thread->tid);
    return run_intern(run, thread->tid ? str_of(name) : STR("swapper"));
}

uint32_t tally_labels(struct tally *tally, struct task *thread, const struct record_origin *origin)
{
    if (thread->labels != NO_ID && thread->labels_cpu == origin->cpu &&
        thread->labels_pid == origin->pid)
        return thread->labels;
    struct run *run = tally->metrics.run;
    struct label labels[] = {
        label_of_text(tally->comm_key, thread_name(run, thread)),
        label_of_number(tally->pid_key, (int32_t)origin->pid),
        label_of_number(tally->tid_key, (int32_t)origin->tid),
        label_of_number(tally->cpu_key, origin->cpu),
    };
    thread->labels_cpu = origin->cpu;
    thread->labels_pid = origin->pid;
    return thread->labels = run_add_labels(run, labels, COUNT_OF(labels) - (origin->cpu == NO_ID));
}

static void tally_event(struct tally *tally, uint32_t event, const struct perf_sample *sample,
                        uint64_t period, uint32_t stack, uint32_t labels)
{
    if (event >= tally->columns.len)
        VEC_RESIZE(&tally->columns, (size_t)event + 1, 0xff);
    struct event_columns *columns = &tally->columns.items[event];
    const struct perf_event *description = &tally->events->list.items[event];
    if (columns->name == NO_ID)
        *columns = event_metrics_get(&tally->metrics, str_of(description->name), true);
    uint64_t time_ns = sample->origin.time_ns;
    event_metrics_add_sample(&tally->metrics, *columns, stack, labels,
                             time_ns && time_ns <= INT64_MAX ? (int64_t)time_ns : NO_TIME,
                             (int64_t)MIN(period, (uint64_t)INT64_MAX));
}

// How far a counter has moved since its last sample. An inherited one counts for each thread.
static uint64_t counter_advance(struct tally *tally, uint64_t id, uint64_t thread, uint64_t total)
{
    uint64_t key[] = {id, thread};
    uint32_t counter = intern_add_array(&tally->counters, key, COUNT_OF(key), sizeof *key);
    VEC_RESIZE(&tally->last_totals, intern_count(&tally->counters), 0);
    uint64_t last = tally->last_totals.items[counter];
    tally->last_totals.items[counter] = total;
    return total >= last ? total - last : total;
}

void tally_add(struct tally *tally, const struct perf_sample *sample, uint32_t stack,
               uint32_t labels)
{
    const struct perf_event_attr *attr = &tally->events->list.items[sample->origin.event].attr;
    if (!sample->counters.len || !(attr->read_format & PERF_FORMAT_ID)) {
        tally_event(tally, sample->origin.event, sample, sample->period, stack, labels);
        return;
    }
    // With "{a,b}:S" only the group's leader samples, and it reads all the counters.
    struct str counters = sample->counters;
    for (uint64_t id, total; sample_next_counter(attr, &counters, &id, &total);) {
        uint32_t event = events_find(tally->events, id);
        uint64_t period = counter_advance(tally, id, attr->inherit ? sample->origin.tid : 0, total);
        if (event != NO_ID && period)
            tally_event(tally, event, sample, period, stack, labels);
    }
}
