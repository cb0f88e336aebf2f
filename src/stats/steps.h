// Finds where a quantity stepped in the course of a history, and whether it crept.
//
// curve.h turns the runs into points, and takes out spikes. Moving sums of several widths then
// propose far too many steps (Eichinger and Kirch, Bernoulli 24, 2018). Each is moved to where it
// fits best and tested (shift.h), and the weakest are dropped, until all that are left hold.
// `alpha` is shared among the places where a step could be. The newest point gets a large share,
// since that is where a gate looks.
//
// *Creep* is the ramp that best fits what the steps leave. tests/unit/test_steps.c measures all
// this on unkind noise.
#pragma once

#include "stats/curve.h"
#include "stats/two_sample.h"

struct step_search {
    struct timed_values runs;
    double alpha; // the chance of finding anything in a flat history
    // A smaller change is never a step: as an amount, and as a share of the level before it.
    double least_amount, least_share;
};

// Its amounts are for the machine that made the runs just after it.
struct level_change {
    uint32_t point; // the first at the new level
    // For a step, the points that could be that one; for creep, where it starts and ends.
    uint32_t earliest, latest;
    struct estimate estimate;
    double least_alpha; // with which a search would still find it
};

// All zeros is empty.
struct course {
    VEC(struct level_change) steps; // in order
    bool has_creep;
    struct level_change creep;
    id_list spikes; // their points

    // The change at the last point that has values, whether that is a step or not. Its bounds are
    // NaN if nothing can be said, as on a new machine.
    struct estimate newest;
};

// Fills a zeroed course. Unless `levels` is NULL, it also fills that, for each point that has
// values, with the value that the newest run's machine would have had there.
void course_find(struct course *course, const struct step_search *search, double *levels);
void course_deinit(struct course *course);
