#include "model/metric_kind.h"

bool metric_name_counts_samples(struct str name)
{
    return str_is(name, METRIC_SAMPLES) || str_is(name, "before") || str_is(name, "after");
}

struct metric_kind run_metric_kind(const struct run *run, uint32_t metric)
{
    const struct metric *metrics = run->samples.metrics.items, *own = &metrics[metric];
    struct metric_kind kind = {run_string(run, own->name), run_string(run, own->unit)};
    if (own->counter == NO_ID) {
        kind.counts_samples = metric_name_counts_samples(kind.name);
    } else {
        kind.is_event = own->counter != metric;
        kind.counts_samples =
            !own->is_real && own->magnitude.whole == metrics[own->counter].magnitude.whole;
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

struct error *run_match_metric(const struct run *run, struct metric_kind earlier,
                               bool was_asked_for, uint32_t *metric)
{
    // Two recordings of the same events may have met them in different orders.
    uint32_t namesake = run_find_metric(run, earlier.name);
    if (!was_asked_for && namesake != NO_ID && !str_is(earlier.name, METRIC_SAMPLES) &&
        can_be_added(run_metric_kind(run, namesake), earlier))
        *metric = namesake;
    struct metric_kind own = run_metric_kind(run, *metric);
    if (can_be_added(own, earlier))
        return NULL;
    return error_new(ERROR_BAD_INPUT,
                     "its metric %.*s (%.*s) doesn't go with %.*s (%.*s) of the inputs before it; "
                     "choose one that all have with --metric",
                     STR_ARGS(own.name), STR_ARGS(own.unit), STR_ARGS(earlier.name),
                     STR_ARGS(earlier.unit));
}
