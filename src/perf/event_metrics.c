#include "perf/event_metrics.h"

#include "base/hash.h"
#include "base/memory.h"
#include "perf/records.h"

static void add_columns(struct profile *profile, struct str name, bool has_period,
                        struct event_columns *event)
{
    bool is_first = !profile->samples.metrics.len;
    if (!name.len && has_period)
        name = STR("period");
    AUTO_FREE char *count_name = memory_printf("%.*s:" METRIC_SAMPLES, STR_ARGS(name));
    event->count = profile_add_metric(profile, is_first ? STR(METRIC_SAMPLES) : str_of(count_name),
                                      STR(UNIT_COUNT));
    event->weight = event->count;
    if (name.len) {
        bool is_clock =
            has_period && (str_is(metric_common_name(name), "cpu") || str_is(name, OFF_CPU_EVENT));
        event->weight =
            profile_add_metric(profile, name, is_clock ? STR(UNIT_NANOSECONDS) : STR(UNIT_COUNT));
    }
    profile->samples.metrics.items[event->count].counter = event->count;
    profile->samples.metrics.items[event->weight].counter = event->count;
    if (is_first)
        profile->samples.default_metric = event->weight;
}

// "cpu_core/cycles/P" and "cpu_core/cycles:P/" give "cycles:P". A raw code, such as "event=0x3c",
// means something else on each kind of core, and so keeps its name. Free the result.
static char *request_name(struct str name)
{
    static const char *const core_pmus[] = {
        "cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv8_", "armv9_", "apple_", NULL};
    struct str modifiers = name;
    str_take_until(&modifiers, '/');
    struct str terms = str_take_until(&modifiers, '/'), rest = terms;
    struct str event = str_take_until(&rest, ',');
    if (!str_starts_with_any(name, core_pmus) || !event.len || str_find_char(event, '='))
        return memory_printf("%.*s", STR_ARGS(name));
    bool needs_colon = modifiers.len && modifiers.ptr[0] != ':';
    return memory_printf("%.*s%s%.*s", STR_ARGS(terms), needs_colon ? ":" : "",
                         STR_ARGS(modifiers));
}

static void add_part(struct event_metrics *metrics, struct str request, bool has_period,
                     struct event_columns *event)
{
    struct profile *profile = metrics->profile;
    uint32_t name = profile_intern(profile, request);
    struct event_columns whole = {.name = NO_ID};
    VEC_EACH (known, &metrics->requests)
        if (known->name == name)
            whole = *known;
    if (whole.name == NO_ID) {
        whole.name = name;
        add_columns(profile, request, has_period, &whole);
        VEC_PUSH(&metrics->requests, whole);
    }
    event->weight = whole.weight;
    event->count = whole.count;
    event->part =
        profile_add_metric(profile, profile_string(profile, event->name), STR(UNIT_COUNT));
}

struct event_columns event_metrics_get(struct event_metrics *metrics, struct str name,
                                       bool has_period)
{
    struct index_probe probe = index_probe(&metrics->index, hash_bytes(name.ptr, name.len));
    for (uint32_t id; index_next(&metrics->index, &probe, &id);)
        if (str_equal(profile_string(metrics->profile, metrics->events.items[id].name), name))
            return metrics->events.items[id];

    struct event_columns event = {profile_intern(metrics->profile, name), NO_ID, NO_ID, NO_ID};
    AUTO_FREE char *request = request_name(name);
    if (!str_is(name, request) && (!metrics->filter || !strcmp(request, metrics->filter)))
        add_part(metrics, str_of(request), has_period, &event);
    else if (!metrics->filter || str_is(name, metrics->filter))
        add_columns(metrics->profile, name, has_period, &event);
    index_insert(&metrics->index, &probe, metrics->events.len);
    VEC_PUSH(&metrics->events, event);
    return event;
}

void event_metrics_add_sample(struct event_metrics *metrics, struct event_columns event,
                              uint32_t stack, uint32_t labels, int64_t time_ns, int64_t period)
{
    struct profile *profile = metrics->profile;
    if (profile->samples.start_ns == NO_TIME) // the profile starts here whichever event is kept
        profile->samples.start_ns = time_ns;
    if (event.count == NO_ID)
        return;
    uint32_t row = profile_add_sample(profile, stack, labels, time_ns);
    profile_add_integer(profile, row, event.count, 1);
    if (event.weight != event.count)
        profile_add_integer(profile, row, event.weight, period ? period : 1);
    if (event.part != NO_ID)
        profile_add_integer(profile, row, event.part, period ? period : 1);
}

struct error *event_metrics_check(const struct event_metrics *metrics)
{
    if (!metrics->events.len || metrics->profile->samples.metrics.len)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer names = {0};
    VEC_EACH (event, &metrics->events)
        if (event->name)
            buffer_printf(&names, "%s%s", names.len ? ", " : "",
                          profile_string(metrics->profile, event->name).ptr);
    return error_new("no event is called '%s'; the input has %s", metrics->filter,
                     names.len ? buffer_c_str(&names) : "no event names");
}

void event_metrics_init(struct event_metrics *metrics, struct profile *profile, const char *filter)
{
    *metrics = (struct event_metrics){.profile = profile, .filter = filter};
}

void event_metrics_deinit(struct event_metrics *metrics)
{
    VEC_FREE(&metrics->events);
    VEC_FREE(&metrics->requests);
    index_deinit(&metrics->index);
}
