#include "perf/sample_counter.h"

#include <inttypes.h>

#include "base/memory.h"

void sample_counter_init(struct sample_counter *counter, struct profile *profile,
                         const struct event_table *events, const char *filter)
{
    *counter = (struct sample_counter){.events = events};
    event_metrics_init(&counter->metrics, profile, filter);
    profile->default_root = counter->comm_key = profile_intern(profile, STR(LABEL_COMM));
    counter->pid_key = profile_intern(profile, STR(LABEL_PID));
    counter->tid_key = profile_intern(profile, STR(LABEL_TID));
    counter->cpu_key = profile_intern(profile, STR(LABEL_CPU));
}

void sample_counter_deinit(struct sample_counter *counter)
{
    event_metrics_deinit(&counter->metrics);
    VEC_FREE(&counter->columns);
    intern_deinit(&counter->counters);
    VEC_FREE(&counter->last_totals);
}

// A thread whose name was never recorded is called as perf calls it.
static uint32_t thread_name(struct profile *profile, const struct task *thread)
{
    if (thread->name)
        return thread->name;
    AUTO_FREE char *name = memory_printf(":%" PRId32, (int32_t)thread->tid);
    return profile_intern(profile, thread->tid ? str_of(name) : STR("swapper"));
}

uint32_t sample_counter_labels(struct sample_counter *counter, struct task *thread,
                               const struct task *process, const struct record_origin *origin)
{
    if (thread->labels != NO_ID && thread->labels_cpu == origin->cpu &&
        thread->labels_pid == origin->pid && thread->labels_command_line == process->command_line)
        return thread->labels;
    struct profile *profile = counter->metrics.profile;
    struct label labels[5] = {
        label_of_text(counter->comm_key, thread_name(profile, thread)),
        label_of_number(counter->pid_key, (int32_t)origin->pid),
        label_of_number(counter->tid_key, (int32_t)origin->tid),
    };
    size_t count = 3;
    if (origin->cpu != NO_ID)
        labels[count++] = label_of_number(counter->cpu_key, origin->cpu);
    if (process->command_line)
        labels[count++] =
            label_of_text(profile_intern(profile, STR(LABEL_CMDLINE)), process->command_line);
    thread->labels_command_line = process->command_line;
    thread->labels_cpu = origin->cpu;
    thread->labels_pid = origin->pid;
    return thread->labels = profile_add_labels(profile, labels, count);
}

static void count_event(struct sample_counter *counter, uint32_t event,
                        const struct perf_sample *sample, uint64_t period, uint32_t stack,
                        uint32_t labels)
{
    if (event >= counter->columns.len)
        VEC_RESIZE(&counter->columns, (size_t)event + 1, 0xff);
    struct event_columns *columns = &counter->columns.items[event];
    const struct perf_event *description = &counter->events->list.items[event];
    if (columns->name == NO_ID)
        *columns = event_metrics_get(&counter->metrics, str_of(description->name), true);
    uint64_t stamp = sample->origin.time_ns;
    int64_t time_ns = stamp && stamp <= INT64_MAX ? (int64_t)stamp : NO_TIME;
    int64_t amount = (int64_t)MIN(period, (uint64_t)INT64_MAX);
    struct profile *profile = counter->metrics.profile;
    if (!sample->is_estimate)
        event_metrics_add_sample(&counter->metrics, *columns, stack, labels, time_ns, amount);
    else if (columns->weight != NO_ID)
        profile_add_integer(profile, profile_add_sample(profile, stack, labels, time_ns),
                            columns->weight, amount);
}

// How far a counter has moved since its last sample. An inherited one counts for each thread.
static uint64_t counter_advance(struct sample_counter *counter, uint64_t id, uint64_t thread,
                                uint64_t total)
{
    uint64_t key[] = {id, thread};
    uint32_t index = intern_add_array(&counter->counters, key, COUNT_OF(key), sizeof *key);
    VEC_RESIZE(&counter->last_totals, intern_count(&counter->counters), 0);
    uint64_t last = counter->last_totals.items[index];
    counter->last_totals.items[index] = total;
    return total >= last ? total - last : total;
}

void sample_counter_add(struct sample_counter *counter, const struct perf_sample *sample,
                        uint32_t stack, uint32_t labels)
{
    const struct perf_event_attr *attr = &counter->events->list.items[sample->origin.event].attr;
    if (!sample->counters.len || !(attr->read_format & PERF_FORMAT_ID)) {
        count_event(counter, sample->origin.event, sample, sample->period, stack, labels);
        return;
    }
    // With "{a,b}:S" only the group's leader samples, and it reads all the counters.
    struct str counters = sample->counters;
    for (uint64_t id, total; sample_next_counter(attr, &counters, &id, &total);) {
        uint32_t event = events_find(counter->events, id);
        uint64_t period =
            counter_advance(counter, id, attr->inherit ? sample->origin.tid : 0, total);
        if (event != NO_ID && period)
            count_event(counter, event, sample, period, stack, labels);
    }
}
