#include "model/history.h"

#include <math.h>

#include "base/hash.h"

enum {
    MOST_POINTS = 1 << 21,
    FEWEST_SLOTS = 16, // that joining for lack of room starts from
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
static void count_ticks(const struct history *history, struct track *track, uint64_t until,
                        double sum, double weight, double value)
{
    if (weight > 0 && isfinite(value)) {
        totals_add(&track->totals, value, sum, weight);
        if (until > history->slot_start)
            totals_add(&track->in_slot, value, sum, weight);
        if (track->settled <= history->sampled_tick && history->sampled_tick < until)
            track->sample = (float)value;
    }
    track->settled = until;
}

static void rest_until(const struct history *history, struct track *track, uint64_t until,
                       double until_s)
{
    if (track->settled >= until)
        return;
    double weight =
        track->kind == SERIES_GAUGE ? (double)(until - track->settled) : until_s - track->settled_s;
    count_ticks(history, track, until, track->resting * weight, weight, track->resting);
    track->settled_s = until_s;
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static const struct point gap = {0, NAN, NAN, NAN, NAN};

// Returns whether `point` says anything after `before`.
static bool point_differs(const struct point *before, const struct point *point)
{
    return !is_same(before->value, point->value) || !is_same(before->low, point->low) ||
           !is_same(before->high, point->high) || !is_same(before->sample, point->sample);
}

static struct point close_track(struct history *history, struct track *track)
{
    if (!track->was_stirred) {
        float resting = (float)track->resting;
        return (struct point){0, resting, resting, resting, track->resting};
    }
    rest_until(history, track, history->tick_count, history->elapsed_s);
    struct totals in_slot = track->in_slot;
    if (in_slot.weight == 0)
        return gap;
    double mean = in_slot.low == in_slot.high ? in_slot.low : in_slot.sum / in_slot.weight;
    return (struct point){0, (float)in_slot.low, (float)in_slot.high, track->sample, mean};
}

static void close_slot(struct history *history)
{
    size_t kept = 0;
    VEC_EACH (id, &history->stirred) {
        struct track *track = &history->tracks.items[*id];
        struct point point = close_track(history, track);
        point.slot = (uint32_t)history->slots.len - 1;
        if (point_differs(track->points.len ? &VEC_LAST(&track->points) : &gap, &point)) {
            VEC_PUSH(&track->points, point);
            history->point_count++;
        }
        track->is_listed = track->was_stirred;
        track->was_stirred = false;
        if (track->is_listed)
            history->stirred.items[kept++] = *id;
    }
    history->stirred.len = kept;
}

static struct point join_points(const struct point *a, const struct point *b, bool samples_b)
{
    struct point joined = {0, fminf(a->low, b->low), fmaxf(a->high, b->high),
                           samples_b ? b->sample : a->sample, (a->value + b->value) / 2};
    if (isnan(joined.value))
        joined.value = isnan(a->value) ? b->value : a->value;
    return joined;
}

// A point in the second slot of a pair also shapes the next pair, so this is not done in place.
static void halve_track(struct history *history, struct track *track)
{
    __auto_type old = track->points;
    track->points = (__typeof__(old)){0};
    const struct point *held = &gap;
    uint32_t pair = 0;
    for (size_t at = 0; pair < history->slots.len / 2;) {
        if (at < old.len && old.items[at].slot == 2 * pair)
            held = &old.items[at++];
        const struct point *first = held;
        if (at < old.len && old.items[at].slot == 2 * pair + 1)
            held = &old.items[at++];
        struct point point = join_points(first, held, hash_integer(history->tick_count + pair) & 1);
        point.slot = pair;
        if (point_differs(track->points.len ? &VEC_LAST(&track->points) : &gap, &point))
            VEC_PUSH(&track->points, point);
        if (first != held)
            pair++;
        else
            pair = at < old.len ? old.items[at].slot / 2 : UINT32_MAX;
    }
    history->point_count += track->points.len;
    VEC_FREE(&old);
}

static int64_t add_spans(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static void halve(struct history *history)
{
    history->point_count = 0;
    for (uint32_t id = 0; id < history->tracks.len; id++) {
        struct track *track = &history->tracks.items[id];
        halve_track(history, track);
        // Its last point may now be a blend, which must not hold on.
        if (!track->is_listed)
            VEC_PUSH(&history->stirred, id);
        track->is_listed = true;
    }
    struct tick *slots = history->slots.items;
    history->slots.len /= 2;
    for (size_t i = 0; i < history->slots.len; i++)
        slots[i] = (struct tick){slots[2 * i + 1].time_ns,
                                 add_spans(slots[2 * i].span_ns, slots[2 * i + 1].span_ns)};
    history->ticks_per_slot *= 2;
}

static void open_slot(struct history *history, uint32_t most_slots)
{
    size_t count = history->slots.len;
    if (!count)
        history->ticks_per_slot = 1;
    else if (count % 2 == 0 && (count + 2 > most_slots ||
                                (history->point_count > MOST_POINTS && count >= FEWEST_SLOTS)))
        halve(history);
    VEC_PUSH(&history->slots, {0});
    history->slot_start = history->tick_count;
    history->slot_start_s = history->elapsed_s;
    history->sampled_tick =
        history->slot_start + hash_integer(history->slot_start) % history->ticks_per_slot;
}

void history_begin_tick(struct history *history, struct tick tick, uint32_t most_slots)
{
    if (history->tick_count == history->slot_start + history->ticks_per_slot) {
        close_slot(history);
        open_slot(history, most_slots ? most_slots : DEFAULT_MOST_SLOTS);
    }
    struct tick *slot = &VEC_LAST(&history->slots);
    *slot = (struct tick){tick.time_ns, add_spans(slot->span_ns, tick.span_ns)};
    history->tick_count++;
    history->tick_s = (double)tick.span_ns / 1e9;
    history->tick_start_s = history->elapsed_s;
    history->elapsed_s += history->tick_s;
}

static void add_tracks(struct history *history, size_t count)
{
    while (history->tracks.len < count)
        VEC_PUSH(&history->tracks, {.resting = NAN});
}

static void stir(struct history *history, uint32_t series)
{
    struct track *track = &history->tracks.items[series];
    rest_until(history, track, history->slot_start, history->slot_start_s);
    track->in_slot = (struct totals){0};
    track->sample = NAN;
    if (!track->is_listed)
        VEC_PUSH(&history->stirred, series);
    track->is_listed = track->was_stirred = true;
}

void history_add(struct history *history, uint32_t series, const struct measure *measure,
                 struct reading reading)
{
    add_tracks(history, (size_t)series + 1);
    struct track *track = &history->tracks.items[series];
    track->kind = (uint8_t)measure->kind;
    if (!track->was_stirred)
        stir(history, series);
    rest_until(history, track, history->tick_count - 1, history->tick_start_s);

    double sum = measure->scale * (double)reading.amount, weight = 0;
    track->resting = NAN;
    if (reading.is_present && measure->kind == SERIES_GAUGE) {
        track->resting = sum = measure->scale * (double)(int64_t)reading.amount;
        weight = 1;
    } else if (reading.is_present && measure->kind == SERIES_COUNTER) {
        track->resting = 0;
        weight = history->tick_s;
    } else if (reading.is_present) {
        weight = (double)reading.divisor;
    }
    count_ticks(history, track, history->tick_count, sum, weight, weight > 0 ? sum / weight : NAN);
    track->settled_s = history->elapsed_s;
}

void history_finish(struct history *history, size_t series_count)
{
    if (history->is_finished)
        return;
    history->is_finished = true;
    add_tracks(history, series_count);
    close_slot(history);
    VEC_EACH (track, &history->tracks)
        rest_until(history, track, history->tick_count, history->elapsed_s);
}

void history_deinit(struct history *history)
{
    VEC_EACH (track, &history->tracks)
        VEC_FREE(&track->points);
    VEC_FREE(&history->tracks);
    VEC_FREE(&history->slots);
    VEC_FREE(&history->stirred);
    *history = (struct history){0};
}
