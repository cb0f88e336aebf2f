#include "profile/system/timeline.h"

#include <math.h>

#include "base/hash.h"

enum {
    MAX_POINTS = 1 << 21,
    MIN_SLOTS = 16, // with fewer, slots are not joined to save room
};

static void totals_add(struct totals *totals, double value, double sum, double weight)
{
    if (totals->weight == 0)
        totals->low = totals->high = value;
    totals->low = MIN(totals->low, value);
    totals->high = MAX(totals->high, value);
    totals->sum += sum;
    totals->weight += weight;
}

// Counts `value` for the ticks up to `until`, which is in the open slot or at its start.
static void count_ticks(const struct timeline *timeline, struct track *track, uint64_t until,
                        double sum, double weight, double value)
{
    if (weight > 0 && isfinite(value)) {
        totals_add(&track->totals, value, sum, weight);
        if (until > timeline->slot_start)
            totals_add(&track->in_slot, value, sum, weight);
        if (track->settled <= timeline->sampled_tick && timeline->sampled_tick < until)
            track->sample = (float)value;
    }
    track->settled = until;
}

static void rest_until(const struct timeline *timeline, struct track *track, uint64_t until,
                       double until_s)
{
    if (track->settled >= until)
        return;
    double weight =
        track->kind == SERIES_GAUGE ? (double)(until - track->settled) : until_s - track->settled_s;
    count_ticks(timeline, track, until, track->resting * weight, weight, track->resting);
    track->settled_s = until_s;
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static const struct point gap = {0, NAN, NAN, NAN, NAN};

// Returns whether `point` differs from `before`, and so has to be stored.
static bool point_differs(const struct point *before, const struct point *point)
{
    return !is_same(before->value, point->value) || !is_same(before->low, point->low) ||
           !is_same(before->high, point->high) || !is_same(before->sample, point->sample) ||
           before->weight != point->weight;
}

static struct point close_track(struct timeline *timeline, struct track *track)
{
    if (!track->was_changed) {
        float resting = (float)track->resting;
        return (struct point){0, resting, resting, resting, track->resting};
    }
    rest_until(timeline, track, timeline->tick_count, timeline->elapsed_s);
    struct totals in_slot = track->in_slot;
    if (in_slot.weight == 0)
        return gap;
    double mean = in_slot.low == in_slot.high ? in_slot.low : in_slot.sum / in_slot.weight;
    return (struct point){0,
                          (float)in_slot.low,
                          (float)in_slot.high,
                          track->sample,
                          mean,
                          track->is_weighted ? (float)in_slot.weight : 0};
}

static void close_slot(struct timeline *timeline)
{
    size_t kept = 0;
    VEC_EACH (id, &timeline->changed) {
        struct track *track = &timeline->tracks.items[*id];
        struct point point = close_track(timeline, track);
        point.slot = (uint32_t)timeline->slots.len - 1;
        if (point_differs(track->points.len ? &VEC_LAST(&track->points) : &gap, &point)) {
            VEC_PUSH(&track->points, point);
            timeline->point_count++;
        }
        track->is_listed = track->was_changed;
        track->was_changed = false;
        if (track->is_listed)
            timeline->changed.items[kept++] = *id;
    }
    timeline->changed.len = kept;
}

static struct point join_points(const struct point *a, const struct point *b, bool samples_b)
{
    struct point joined = {0,
                           fminf(a->low, b->low),
                           fmaxf(a->high, b->high),
                           samples_b ? b->sample : a->sample,
                           (a->value + b->value) / 2,
                           a->weight + b->weight};
    if (a->weight != b->weight)
        joined.value =
            a->value + (b->value - a->value) * b->weight / ((double)a->weight + b->weight);
    if (isnan(joined.value))
        joined.value = isnan(a->value) ? b->value : a->value;
    return joined;
}

// A point in the second slot of a pair also shapes the next pair, so this is not done in place.
static void halve_track(struct timeline *timeline, struct track *track)
{
    __auto_type old = track->points;
    track->points = (__typeof__(old)){0};
    const struct point *held = &gap;
    uint32_t pair = 0;
    for (size_t at = 0; pair < timeline->slots.len / 2;) {
        if (at < old.len && old.items[at].slot == 2 * pair)
            held = &old.items[at++];
        const struct point *first = held;
        if (at < old.len && old.items[at].slot == 2 * pair + 1)
            held = &old.items[at++];
        struct point point =
            join_points(first, held, hash_integer(timeline->tick_count + pair) & 1);
        point.slot = pair;
        if (point_differs(track->points.len ? &VEC_LAST(&track->points) : &gap, &point))
            VEC_PUSH(&track->points, point);
        if (first != held)
            pair++;
        else
            pair = at < old.len ? old.items[at].slot / 2 : UINT32_MAX;
    }
    timeline->point_count += track->points.len;
    VEC_FREE(&old);
}

static int64_t add_spans(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static void halve(struct timeline *timeline)
{
    timeline->point_count = 0;
    for (uint32_t id = 0; id < timeline->tracks.len; id++) {
        struct track *track = &timeline->tracks.items[id];
        halve_track(timeline, track);
        // The last point may now be a blend of two slots, which must not last into later ones.
        if (!track->is_listed)
            VEC_PUSH(&timeline->changed, id);
        track->is_listed = true;
    }
    struct tick *slots = timeline->slots.items;
    timeline->slots.len /= 2;
    for (size_t i = 0; i < timeline->slots.len; i++)
        slots[i] = (struct tick){slots[2 * i + 1].time_ns,
                                 add_spans(slots[2 * i].span_ns, slots[2 * i + 1].span_ns)};
    timeline->ticks_per_slot *= 2;
}

static void open_slot(struct timeline *timeline, uint32_t max_slots)
{
    size_t count = timeline->slots.len;
    if (!count)
        timeline->ticks_per_slot = 1;
    else if (count % 2 == 0 &&
             (count + 2 > max_slots || (timeline->point_count > MAX_POINTS && count >= MIN_SLOTS)))
        halve(timeline);
    VEC_PUSH(&timeline->slots, {0});
    timeline->slot_start = timeline->tick_count;
    timeline->slot_start_s = timeline->elapsed_s;
    timeline->sampled_tick =
        timeline->slot_start + hash_integer(timeline->slot_start) % timeline->ticks_per_slot;
}

void timeline_begin_tick(struct timeline *timeline, struct tick tick, uint32_t max_slots)
{
    if (timeline->tick_count == timeline->slot_start + timeline->ticks_per_slot) {
        close_slot(timeline);
        open_slot(timeline, max_slots ? max_slots : DEFAULT_MAX_SLOTS);
    }
    struct tick *slot = &VEC_LAST(&timeline->slots);
    *slot = (struct tick){tick.time_ns, add_spans(slot->span_ns, tick.span_ns)};
    timeline->tick_count++;
    timeline->tick_s = (double)tick.span_ns / 1e9;
    timeline->tick_start_s = timeline->elapsed_s;
    timeline->elapsed_s += timeline->tick_s;
}

static void add_tracks(struct timeline *timeline, size_t count)
{
    while (timeline->tracks.len < count)
        VEC_PUSH(&timeline->tracks, {.resting = NAN});
}

static void stir(struct timeline *timeline, uint32_t series)
{
    struct track *track = &timeline->tracks.items[series];
    rest_until(timeline, track, timeline->slot_start, timeline->slot_start_s);
    track->in_slot = (struct totals){0};
    track->sample = NAN;
    if (!track->is_listed)
        VEC_PUSH(&timeline->changed, series);
    track->is_listed = track->was_changed = true;
}

void timeline_add(struct timeline *timeline, uint32_t series, const struct measure *measure,
                  struct reading reading)
{
    add_tracks(timeline, (size_t)series + 1);
    struct track *track = &timeline->tracks.items[series];
    track->kind = (uint8_t)measure->kind;
    track->is_weighted = measure->is_weighted;
    if (!track->was_changed)
        stir(timeline, series);
    rest_until(timeline, track, timeline->tick_count - 1, timeline->tick_start_s);

    double sum = measure->scale * (double)reading.amount, weight = 0;
    track->resting = NAN;
    if (reading.is_present && measure->kind == SERIES_GAUGE) {
        track->resting = sum = measure->scale * (double)(int64_t)reading.amount;
        weight = 1;
    } else if (reading.is_present && measure->kind == SERIES_COUNTER) {
        track->resting = 0;
        weight = timeline->tick_s;
    } else if (reading.is_present) {
        weight = (double)reading.divisor;
    }
    count_ticks(timeline, track, timeline->tick_count, sum, weight,
                weight > 0 ? sum / weight : NAN);
    track->settled_s = timeline->elapsed_s;
}

void timeline_finish(struct timeline *timeline, size_t series_count)
{
    if (timeline->is_finished)
        return;
    timeline->is_finished = true;
    add_tracks(timeline, series_count);
    close_slot(timeline);
    VEC_EACH (track, &timeline->tracks)
        rest_until(timeline, track, timeline->tick_count, timeline->elapsed_s);
}

void timeline_deinit(struct timeline *timeline)
{
    VEC_EACH (track, &timeline->tracks)
        VEC_FREE(&track->points);
    VEC_FREE(&timeline->tracks);
    VEC_FREE(&timeline->slots);
    VEC_FREE(&timeline->changed);
    *timeline = (struct timeline){0};
}
