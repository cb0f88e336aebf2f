// A timeline holds the values of every series over time, in bounded memory.
//
// Time is cut into slots, at first of one tick each. Whenever there are too many slots, or their
// values take too much room, neighbours are joined in pairs. Means and extremes stay exact. Each
// series has a track, which stores a point only where the value changes.
#pragma once

#include "base/vec.h"
#include "profile/system/series.h"

enum { DEFAULT_MAX_SLOTS = 4096 };

// Holds from its slot until that of the next point. Before the first point there is a gap.
struct point {
    uint32_t slot;
    float low, high; // of the slot's ticks
    float sample;    // one tick of the slot, picked at random, from which percentiles follow
    double value;    // the mean of the slot; NaN for a gap
    float weight;    // the sum of the slot's divisors, if the measure is weighted; else 0
};

// The mean is sum / weight. A counter's sum is all that it rose by, and its weight the seconds.
struct totals {
    double sum, weight; // all four are 0 if there was no value
    double low, high;
};

struct track {
    VEC(struct point) points;
    struct totals totals;

    // The rest serves filling.
    struct totals in_slot;
    double resting;       // the value at ticks without news
    uint64_t settled;     // ticks that have been counted,
    double settled_s;     // and their seconds
    float sample;         // of this slot
    uint8_t kind;         // enum series_kind
    bool is_weighted : 1; // as its measure is
    bool is_listed : 1;   // in `changed`
    bool was_changed : 1; // in this slot
};

// All zeros is empty.
struct timeline {
    VEC(struct tick) slots;
    VEC(struct track) tracks; // by series
    uint64_t ticks_per_slot;  // above 1 if it was thinned; the last slot may have fewer

    // The rest serves filling.
    id_list changed; // series that had news in this slot or the one before
    size_t point_count;
    uint64_t tick_count, slot_start, sampled_tick;
    double elapsed_s, tick_start_s, slot_start_s, tick_s;
    bool is_finished;
};

void timeline_begin_tick(struct timeline *timeline, struct tick tick, uint32_t max_slots);

// Gives a series its news, at most once a tick.
void timeline_add(struct timeline *timeline, uint32_t series, const struct measure *measure,
                  struct reading reading);

void timeline_finish(struct timeline *timeline, size_t series_count);
void timeline_deinit(struct timeline *timeline);
