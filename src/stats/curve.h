// One quantity's course over a history, made ready for the tests of steps.h.
//
// A history is a row of *points*, such as commits, each with a few runs. The runs of a point were
// made together and share the machine's mood, so they count as one observation. Their scatter only
// gives a lower bound for its noise.
//
// Machines differ in speed, so each is only ever compared with itself. The runs of one machine at
// one point make a *reading*, and curve_centre takes each machine's own mean from its readings. A
// point's *level* puts its readings on one machine's scale, but is rough, so no test rests on it.
//
// A *spike* is up to three points that leave the level around them and come back. A running median
// finds them (Hampel's filter), and they are taken out. The ends of a history can't be spikes.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

enum { LONGEST_SPIKE = 3 };

// Values are tested on a scale where their noise doesn't depend on their size.
enum scale {
    SCALE_LOG,    // for positive amounts whose noise is a share of them, such as a run's time
    SCALE_ROOT,   // for counts of samples, which may be zero
    SCALE_LINEAR, // for anything else
};

struct curve_place {
    uint32_t point, machine;
};

// All is borrowed.
struct timed_values {
    size_t count;
    const struct curve_place *places; // sorted by point, and then by machine
    const double *values;             // NaN where a run has none
    size_t machine_count;
    enum scale scale;
    double resolution; // the smallest difference between values that means anything; above 0
};

struct curve_reading {
    uint32_t machine;
    double value;
};

// Its amounts are on the curve's scale.
struct curve_point {
    uint32_t point;
    uint32_t first_reading, reading_count;
    double level;
    double noise;               // of levels near it, from the differences between neighbours
    double runs;                // how many
    double scatter, scatter_df; // of its runs about their readings, as a sum of squares
    double spike;               // how far it stands out, if it is one; else 0
};

typedef VEC(struct curve_point) curve_point_list;

// All zeros is safe to deinit.
struct curve {
    enum scale scale;
    double unit;       // the resolution of the values
    double resolution; // the same on the curve's scale
    curve_point_list points, spikes;
    VEC(struct curve_reading) readings;
    double *offsets;          // by machine: how far its readings lie above the levels
    struct machine_sum *sums; // by machine; zeros between calls
};

void curve_init(struct curve *curve, const struct timed_values *values);
void curve_deinit(struct curve *curve);

// Takes an amount on the curve's scale back to that of the values.
double curve_value(const struct curve *curve, double amount);

// These work on the points from `start` up to `end`, and their arrays begin with that at `start`.

// Fills `centred` with each point's distance from its machines' means. That is of the readings, or
// of a number for each point if `shape` isn't NULL. Returns the degrees of freedom that it costs.
double curve_centre(const struct curve *curve, size_t start, size_t end, const double *shape,
                    double *centred);

// Fills `weights` with how much the readings can tell of a step just before each point: the sum of
// squares of a centred step of 1. It is 0 where no machine has readings on both sides.
void curve_weigh_splits(const struct curve *curve, size_t start, size_t end, double *weights);
