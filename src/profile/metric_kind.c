#include "profile/metric_kind.h"

bool metric_name_counts_samples(struct str name)
{
    return str_is(name, METRIC_SAMPLES) || str_is(name, "before") || str_is(name, "after");
}

struct metric_kind profile_metric_kind(const struct profile *profile, uint32_t metric)
{
    const struct metric *metrics = profile->samples.metrics.items, *own = &metrics[metric];
    struct metric_kind kind = {profile_string(profile, own->name),
                               profile_string(profile, own->unit)};
    if (own->counter == NO_ID) {
        kind.counts_samples = metric_name_counts_samples(kind.name);
    } else {
        kind.is_event = own->counter != metric;
        kind.counts_samples =
            !own->is_float && own->magnitude.integer == metrics[own->counter].magnitude.integer;
    }
    return kind;
}

// Any time can be added to any time, but cycles can't be added to cache misses.
static bool can_be_added(struct metric_kind a, struct metric_kind b)
{
    if (!str_equal(a.unit, b.unit))
        return false;
    if (!str_is(a.unit, UNIT_COUNT) ||
        str_equal(metric_common_name(a.name), metric_common_name(b.name)))
        return true;
    return a.counts_samples && b.counts_samples && !(a.is_event && b.is_event);
}

struct error *profile_match_metric(const struct profile *profile, struct metric_kind earlier,
                                   bool was_asked_for, uint32_t *metric)
{
    // Two recordings of the same events may have met them in different orders.
    uint32_t namesake = profile_find_metric(profile, earlier.name);
    if (!was_asked_for && namesake != NO_ID && !str_is(earlier.name, METRIC_SAMPLES) &&
        can_be_added(profile_metric_kind(profile, namesake), earlier))
        *metric = namesake;
    struct metric_kind own = profile_metric_kind(profile, *metric);
    if (can_be_added(own, earlier))
        return NULL;
    return error_new("its metric %.*s (%.*s) doesn't go with %.*s (%.*s) of the inputs before it; "
                     "choose one that all have with --metric",
                     STR_ARGS(own.name), STR_ARGS(own.unit), STR_ARGS(earlier.name),
                     STR_ARGS(earlier.unit));
}
