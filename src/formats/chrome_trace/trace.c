#include "formats/chrome_trace/trace.h"

#include "base/number.h"
#include "base/vec.h"
#include "formats/v8/cpu_sink.h"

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
    return a->cpu != b->cpu           ? COMPARE(a->cpu, b->cpu)
           : a->kind != b->kind       ? COMPARE(a->kind, b->kind)
           : a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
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
        for (; at < trace->parts.len && parts[at].cpu == first->cpu; at++) {
            cpu_profile_append(&joined, &parts[at].content);
            cpu_profile_deinit(&parts[at].content);
        }
        uint32_t labels = thread_labels(trace, &trace->threads.items[first->thread], 0);
        TRY(cpu_sink_add_profile(sink, first->kind == PART_WHOLE ? &first->content : &joined,
                                 labels, warnings));
    }
    return NULL;
}

// As in V8's profiles, each lasts until the next, and the last as long as the mean.
static void add_thread_samples(struct trace *trace, struct trace_thread *thread,
                               struct cpu_sink *sink, uint32_t weight_metric)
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
        if (weight_metric != NO_ID)
            profile_add_number(trace->profile, row, weight_metric, sample->weight);
    }
}

static struct error *add_listed_samples(struct trace *trace, struct cpu_sink *sink,
                                        struct warnings *warnings)
{
    struct profile *profile = trace->profile;
    TRY(call_tree_link(&trace->stack_frames, profile, warnings));
    uint32_t weight_metric = NO_ID;
    if (trace->has_weights) {
        cpu_sink_need_metrics(sink, true);
        weight_metric = profile_add_metric(profile, STR("weight"), STR(UNIT_COUNT));
        profile->samples.metrics.items[weight_metric].counter = sink->count_metric;
        profile->samples.default_metric = weight_metric;
    }
    VEC_EACH (thread, &trace->threads) {
        if (thread->samples.len) {
            cpu_sink_need_metrics(sink, true);
            add_thread_samples(trace, thread, sink, weight_metric);
        }
    }
    if (trace->has_several_events)
        warnings_add(warnings, WARNING_DOUBT,
                     "the samples are of several events; --label event=NAME keeps those of one");
    return NULL;
}

struct error *trace_add_to_profile(struct trace *trace, struct warnings *warnings)
{
    struct profile *profile = trace->profile;
    profile->samples.start_ns = first_time_ns(trace);
    struct cpu_sink samples = {profile};
    TRY(add_profiles(trace, &samples, warnings));
    TRY(add_listed_samples(trace, &samples, warnings));

    CLEANUP(duration_sink_deinit) struct duration_sink durations = {profile};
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
