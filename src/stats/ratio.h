// Estimates how many times as large one side's mean is as the other's, in spite of outliers.
//
// This is the test for positive amounts whose noise is a share of their size, such as a run's time.
// One statistic, the logarithm of the ratio of the means, gives the sign, the size, the interval
// and the p-value, so these can't contradict each other. It compares means, and not medians,
// because the parts of a mean add up to it, and because slow runs are part of what a program costs.
//
// A run that stalled would swamp a mean, so *outliers* are left out: runs that lie far from the
// median of their side, or from their partner in a pair. That is only done while they could be
// accidents. If they are over a quarter of a side, or gather on one side more than chance allows,
// they are how that version behaves, and they count.
//
// The standard error comes from the delta method. With pairs, it rests on the differences within
// them, so noise that both runs of a pair met cancels. Without, each side has its own variance, as
// in Welch's test. Outliers are winsorized for it, as in Yuen's test (Biometrika 61, 1974).
// tests/unit/test_simulation.c measures all this on unkind noise.
#pragma once

#include "stats/two_sample.h"

struct ratio {
    struct estimate estimate; // of the runs that count, with a 95% interval
    double error, df;         // of the ratio's logarithm, for an interval at another level
};

// `resolution` is the smallest step of the observations, as a share of their size. If the design
// has pairs, only those are used. Fills `is_used`, by run. Nothing is tested unless all
// observations are positive. The interval and the p-value allow for the design's share of alpha.
struct ratio ratio_estimate(struct design design, const double *observations, double resolution,
                            bool *is_used);
