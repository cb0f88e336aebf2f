// Chooses between the duets and the plain rounds of an experiment that has both.
//
// In a duet, the runs of a round share one CPU and take turns of a few milliseconds, so they meet
// the same noise, and the ratio of their CPU times is very steady. But they also share that CPU's
// caches, which can exaggerate a change. Plain rounds are noisy and unbiased. So each kind gives an
// estimate of the change in CPU time, and if these differ significantly, the plain one stands. The
// whole verdict then rests on the rounds of the kind that stands.
#pragma once

#include "compare/run_set.h"

// A zeroed struct says that there were no duets.
struct duet_check {
    size_t duet_rounds, plain_rounds;
    struct estimate duet, plain; // of CPU time; untested if there are too few rounds
    bool plain_stands;
};

static inline bool duets_stand(const struct duet_check *check)
{
    return check->duet_rounds && !check->plain_stands;
}

// Drops the runs of the other kind from the set, which must then be paired again.
struct duet_check duets_choose(struct run_set *set);
