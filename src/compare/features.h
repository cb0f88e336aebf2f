// The features that the default method tests, and the machine's speed during each run.
//
// A *feature* is a set of stacks whose counts are summed: the stacks that end in a function, the
// stacks that pass through it, or a single stack. Only features that are heavy enough to matter are
// kept, which leaves a few hundred however large the profile is.
//
// A busy machine slows all functions of a run together, and that noise would drown a small change.
// The slowdown can be estimated from the functions that vary least, and then divided out.
#pragma once

#include "compare/counts.h"

// In the order in which they take the blame when they hold the same stacks.
enum feature_kind {
    FEATURE_SELF,      // the stacks that end in a function
    FEATURE_INCLUSIVE, // the stacks that hold a function
    FEATURE_STACK,     // one stack
};

struct feature {
    enum feature_kind kind;
    uint32_t subject; // a function's name, or a stack
    uint32_t depth;   // the function's outermost place in any stack
};

struct features {
    struct design design;
    VEC(struct feature) list;
    size_t tested;        // how many, from the first; the rest only help to tell each run's speed
    double *observations; // for each feature in turn

    // The features that hold a slot are members[starts[slot]] up to members[starts[slot + 1]].
    size_t *starts;
    id_list members;
};

// A function must average this many samples to say anything about a run's speed. A Poisson count
// with a mean of 5 is zero in under 1% of runs (e^-5), and 5 is also the customary least expected
// count for treating counts as normal (Cochran, Biometrics 10, 1954).
enum { STEADY_COUNT = 5 };

void features_init(struct features *features, const struct counts *counts);
void features_deinit(struct features *features);

static inline double *features_observations(const struct features *features, size_t feature)
{
    return features->observations + feature * features->design.runs;
}

// Fills the observations of each feature, counting only the slots that are `chosen`, or all for
// NULL.
void features_sum(const struct features *features, const struct counts *counts, const bool *chosen,
                  double *observations);

bool features_hold(const struct features *features, uint32_t feature, size_t slot);

// Returns an array by name, for the caller to free: the variance of the difference between the
// sides in a function's own time, for each sample that it averages. The noise of any part of that
// time follows from it.
double *features_noise(const struct features *features, const struct counts *counts);

// Fills `speeds` with a factor around 1 for each run. Returns false if there is too little to go
// on, or if the runs differ no more than sampling explains. Sides are ignored, so a permutation
// test stays valid. `observations` is as features_sum fills it. Among `shares`, a speed is how much
// work the run got done, which is needed however few functions there are to tell it by.
bool run_speeds_estimate(const struct features *features, const double *observations, bool shares,
                         double *speeds);
