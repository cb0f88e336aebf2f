// Tests whether a curve's level shifts, at once or gradually, by more than its noise explains.
//
// This is a regression of the points on a *shape*, which goes from 0 to 1: a step, or a ramp. Other
// steps nearby cut the points into *segments*, each with a mean of its own.
//
// A machine's mood outlasts a commit, so neighbouring points err alike, and a plain t-test would
// take every slow afternoon for a step. So a point's error is taken to be its own noise plus a mood
// that fades (an autoregression; Harvey, Forecasting, Structural Time Series Models and the Kalman
// Filter, 1989). A short history says little of how strong moods are, or how long they last. So
// several models are tried, and the test is of the likelihood ratio between the best with the shape
// and the best without it. The scatter of a point's runs bounds its own noise from below.
#pragma once

#include "stats/curve.h"

// Points from `start` up to `end`, in segments that begin at each of the `cuts` between those.
struct stretch {
    const struct curve *curve;
    size_t start, end;
    const uint32_t *cuts; // ascending
    size_t cut_count;
};

// Its amounts are on the curve's scale.
struct shift {
    double size, error, df; // the error is infinite if no machine saw the shape change
    double t, p;
    double noise;     // the standard deviation of one point
    double weight;    // the shape's sum of squares: about the number of points on its shorter side
    bool is_on_slope; // the level was also changing gradually, and that was left out of the size
};

// A step just before the point `split`, which is not one of the cuts.
struct shift shift_test_step(struct stretch stretch, size_t split);

// A ramp from the point `from` to the point `to`.
struct shift shift_test_ramp(struct stretch stretch, size_t from, size_t to);
