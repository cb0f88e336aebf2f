#include "render/html/waiting.h"

#include "base/memory.h"

uint32_t report_time_metric(const struct profile *profile, const char *name)
{
    uint32_t id = profile_find_metric(profile, str_of(name));
    bool is_time = id != NO_ID &&
                   metric_has_unit(profile, &profile->samples.metrics.items[id], UNIT_NANOSECONDS);
    return is_time ? id : NO_ID;
}

static bool has_value(const struct metric *metric, size_t row)
{
    return !value_is_zero(metric_value(metric, row), metric->is_float);
}

static void mark_waiting_metrics(const struct profile *profile, id_list *is_waiting)
{
    VEC_EACH (metric, &profile->samples.metrics)
        if (metric->is_elapsed && metric_name_is_of_waiting(profile_string(profile, metric->name)))
            for (size_t row = 0; row < metric->values.len; row++)
                is_waiting->items[row] |= has_value(metric, row);
}

// Austin, samply and Firefox sample every thread, and give one that waits no CPU time.
static void mark_lack_of_cpu(const struct profile *profile, id_list *is_waiting)
{
    const struct metric *metrics = profile->samples.metrics.items;
    uint32_t cpu = report_time_metric(profile, "cpu"),
             sampled = report_time_metric(profile, "wall");
    if (cpu != NO_ID && sampled == NO_ID)
        sampled = metrics[cpu].counter;
    for (size_t row = 0; cpu != NO_ID && sampled != NO_ID && row < is_waiting->len; row++)
        is_waiting->items[row] |=
            has_value(&metrics[sampled], row) && !has_value(&metrics[cpu], row);
}

static struct str label_text(const struct profile *profile, uint32_t labels, struct str key)
{
    const struct label *label = profile_find_label(profile, labels, key);
    return profile_string(profile, label ? label->text : 0);
}

// A recording's states, and then Java's, whose RUNNABLE runs. Other words say nothing:
// async-profiler's DEFAULT is that of its CPU samples, and a program's own label may mean anything.
static bool state_is_waiting(struct str state)
{
    static const char *const of_java[] = {
        "BLOCKED", "WAITING", "TIMED_WAITING", "SLEEPING", "PARKED", "IN_OBJECT_WAIT", NULL};
    return str_list_has(STR("runnable,lock,io,sleep,child,join,blocked,waiting"), state) ||
           str_starts_with_any(state, of_java);
}

static struct str innermost_function(const struct profile *profile, uint32_t stack)
{
    if (stack == EMPTY_STACK)
        return STR("");
    uint32_t location = profile->stacks.nodes.items[stack].item;
    struct frame_list frames =
        profile_frames(profile, profile->code.locations.items[location].frames);
    return profile_string(profile, frames.len ? frames.items[frames.len - 1].function : 0);
}

// The kernel's idle task also serves interrupts, so only the functions in which a CPU rests count.
// There are some for each driver: intel_idle, native_safe_halt, acpi_processor_ffh_cstate_enter.
static bool rests_the_cpu(struct str function)
{
    return str_find(function, "idle") || str_find(function, "halt") ||
           str_find(function, "cstate_enter") || str_is(function, "xen_hypercall_sched_op");
}

static void mark_states_and_frames(const struct profile *profile, id_list *is_waiting)
{
    const struct sample_table *samples = &profile->samples;
    size_t set_count = intern_count(&profile->labels.sets);
    AUTO_FREE bool *has_waiting_state = NEW(bool, set_count);
    AUTO_FREE bool *is_idle_task = NEW(bool, set_count);
    for (uint32_t set = 0; set < set_count; set++) {
        struct str thread = label_text(profile, set, STR(LABEL_COMM));
        has_waiting_state[set] = state_is_waiting(label_text(profile, set, STR(LABEL_STATE)));
        is_idle_task[set] = str_is(str_take_until(&thread, '/'), "swapper");
    }
    bool has_v8_idle = intern_find(&profile->strings, STR("(idle)")) != NO_ID;
    for (size_t row = 0; row < is_waiting->len; row++) {
        uint32_t set = samples->label_sets.items[row];
        is_waiting->items[row] |= has_waiting_state[set];
        if (!has_v8_idle && !is_idle_task[set])
            continue;
        struct str function = innermost_function(profile, samples->stacks.items[row]);
        is_waiting->items[row] |=
            is_idle_task[set] ? rests_the_cpu(function) : str_is(function, "(idle)");
    }
}

void report_find_waiting(const struct profile *profile, id_list *is_waiting)
{
    VEC_RESIZE(is_waiting, profile->samples.stacks.len, 0);
    mark_waiting_metrics(profile, is_waiting);
    mark_lack_of_cpu(profile, is_waiting);
    mark_states_and_frames(profile, is_waiting);
}
