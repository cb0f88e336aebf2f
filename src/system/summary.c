#include "system/summary.h"

#include <math.h>

#include "base/memory.h"

static const struct track *track_of(const struct system *system, uint32_t series)
{
    return &system->timeline.tracks.items[series];
}

// The slot after the last for which a point holds.
static size_t point_end(const struct system *system, const struct track *track,
                        const struct point *point)
{
    return point == &VEC_LAST(&track->points) ? system->timeline.slots.len : point[1].slot;
}

static double seconds_between(const struct system *system, size_t first, size_t end)
{
    const struct tick *slots = system->timeline.slots.items;
    uint64_t after_first_ns = (uint64_t)slots[end - 1].time_ns - (uint64_t)slots[first].time_ns;
    return ((double)after_first_ns + (double)slots[first].span_ns) / 1e9;
}

double series_mean_value(const struct system *system, uint32_t series)
{
    struct totals totals = track_of(system, series)->totals;
    if (totals.weight == 0)
        return NAN;
    return fmin(fmax(totals.sum / totals.weight, totals.low), totals.high);
}

bool series_is_all_zero(const struct system *system, uint32_t series)
{
    struct totals totals = track_of(system, series)->totals;
    return totals.low == 0 && totals.high == 0 && !system->series.items[series].unavailable;
}

struct weighted {
    double value, weight;
};

static int compare_weighted(const void *first, const void *second)
{
    const struct weighted *a = first, *b = second;
    return COMPARE(a->value, b->value);
}

// The lowest value that has at least `weight` at or below it.
static double value_at_weight(const struct weighted *sorted, size_t count, double weight)
{
    size_t place = 0;
    for (double below = sorted[0].weight; place + 1 < count && below < weight * (1 - 1e-12);)
        below += sorted[++place].weight;
    return sorted[place].value;
}

struct series_summary series_summarize(const struct system *system, uint32_t series)
{
    const struct track *track = track_of(system, series);
    struct totals totals = track->totals;
    if (totals.weight == 0)
        return (struct series_summary){0, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    double mean = series_mean_value(system, series);
    struct series_summary summary = {0,    mean, totals.low, totals.high,
                                     mean, mean, mean,       totals.sum};

    bool is_thinned = system->timeline.ticks_per_slot > 1;
    bool is_gauge = system_measure_of(system, series)->kind == SERIES_GAUGE;
    AUTO_FREE struct weighted *values = NEW(struct weighted, track->points.len);
    size_t count = 0;
    double whole = 0;
    VEC_EACH (point, &track->points) {
        size_t end = point_end(system, track, point);
        summary.slot_count += isnan(point->value) ? 0 : end - point->slot;
        double value = is_thinned ? point->sample : point->value;
        double weight =
            is_gauge ? (double)(end - point->slot) : seconds_between(system, point->slot, end);
        if (isnan(value))
            continue;
        values[count++] = (struct weighted){MIN(MAX(value, totals.low), totals.high), weight};
        whole += weight;
    }
    if (!count)
        return summary;
    qsort(values, count, sizeof *values, compare_weighted);
    summary.p50 = value_at_weight(values, count, 0.5 * whole);
    summary.p90 = value_at_weight(values, count, 0.9 * whole);
    summary.p99 = value_at_weight(values, count, 0.99 * whole);
    return summary;
}

void series_values(const struct system *system, uint32_t series, double *values)
{
    const struct track *track = track_of(system, series);
    size_t slot = 0;
    double value = NAN;
    VEC_EACH (point, &track->points) {
        for (; slot < point->slot; slot++)
            values[slot] = value;
        value = point->value;
    }
    for (; slot < system->timeline.slots.len; slot++)
        values[slot] = value;
}

void series_thin(const struct system *system, uint32_t series, size_t count,
                 struct series_bin *bins)
{
    const struct track *track = track_of(system, series);
    bool is_thinned = system->timeline.ticks_per_slot > 1;
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = series_bin_start(system, count, i);
        size_t end = series_bin_start(system, count, i + 1);
        double sum = 0, weight = 0, low = NAN, high = NAN;
        for (; at < track->points.len && track->points.items[at].slot < end; at++) {
            const struct point *point = &track->points.items[at];
            size_t until = point_end(system, track, point);
            if (!isnan(point->value)) {
                double slots = (double)(MIN(until, end) - MAX((size_t)point->slot, start));
                sum += slots * point->value;
                weight += slots;
                low = fmin(low, is_thinned ? fmin(point->low, point->value) : point->value);
                high = fmax(high, is_thinned ? fmax(point->high, point->value) : point->value);
            }
            if (until > end)
                break;
        }
        bins[i] = (struct series_bin){low == high || weight == 0 ? low : sum / weight, low, high};
    }
}

double series_mean_between(const struct system *system, uint32_t series, size_t first, size_t end,
                           double *seconds)
{
    const struct track *track = track_of(system, series);
    double sum = 0;
    *seconds = 0;
    VEC_EACH (point, &track->points) {
        size_t from = MAX((size_t)point->slot, first);
        size_t until = MIN(point_end(system, track, point), end);
        if (from >= until || isnan(point->value))
            continue;
        double span = seconds_between(system, from, until);
        sum += span * point->value;
        *seconds += span;
    }
    return sum / *seconds;
}

double series_seconds_above(const struct system *system, uint32_t series, double level)
{
    const struct track *track = track_of(system, series);
    double seconds = 0;
    VEC_EACH (point, &track->points)
        if (point->value >= level)
            seconds += seconds_between(system, point->slot, point_end(system, track, point));
    return seconds;
}

int64_t profile_offset_ns(const struct profile *profile, int64_t time_ns)
{
    __int128_t offset_ns = (__int128_t)time_ns - profile->samples.start_ns;
    return profile->samples.start_ns == NO_TIME ? 0 : (int64_t)MIN(MAX(offset_ns, 0), INT64_MAX);
}
