// Finds the place in a line of versions at which a noisy cost rose.
//
// The search knows the size of the change between the two ends, and its noise. It halves the line
// by comparing a version with the first. That is a sequential probability ratio test (Wald, 1945)
// between "as the first" and "as the last": its answer is good, bad or unknown, and unknown gets
// another batch of rounds.
//
// A wrong answer still happens now and then, and the search then ends next to the version that it
// misjudged. So the last good and the first bad version are compared with each other, in fresh
// rounds. If they don't differ, both are measured anew, and the search goes on from what is left.
// tests/unit/test_bisection.c measures all this on unkind noise.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/vec.h"

// For each round, the later version's cost less the earlier one's.
typedef VEC(double) difference_list;
void difference_list_deinit(difference_list *differences);

struct rise {
    double size;
    double noise; // the standard deviation of one round
};

// Resists stalled runs. Both are 0 without rounds.
struct rise rise_of(const difference_list *differences);

// Rounds that compare two places. No batch is asked for twice, and the same costs always lead to
// the same requests, so a caller that keeps its batches can resume a search.
struct batch {
    enum batch_purpose { BATCH_JUDGES, BATCH_CONFIRMS, BATCH_MEASURES_REST } purpose;
    size_t before, after;
    unsigned number; // from 0, among those with the same purpose and places
    unsigned rounds;
    unsigned steps_left; // a guess, which counts this one
};

enum judgement { JUDGED_GOOD, JUDGED_BAD, JUDGED_BROKEN };

struct bisection_lab {
    // Adds a batch's rounds, or none if the version at `after` doesn't work.
    struct error *(*measure)(void *arg, struct batch batch, difference_list *differences);
    // Gives a second opinion, from the batches that `first` begins: is `after` worse?
    struct error *(*confirm)(void *arg, struct batch first, unsigned count, bool *is_worse);
    struct error *(*hear)(void *arg, size_t place, enum judgement judgement);
    void *arg;
};

struct bisection {
    size_t count;     // of versions, with both ends
    struct rise rise; // between the ends; above 0
    bool doubts_ends; // the rise is only expected, so the search begins by checking it
};

struct bisection_result {
    enum { BISECTION_FOUND, BISECTION_UNCONFIRMED, BISECTION_ENDS_ALIKE } status;
    struct batch proof; // the first batch that confirmed it; any versions between are broken
    unsigned proof_count;
    double size; // of that step
    // Shares of the whole rise: that step's, and those found before and after it.
    double explained, earlier, later;
};

// The first error of the lab ends the search.
MUST_CHECK struct error *bisection_run(struct bisection bisection, struct bisection_lab lab,
                                       struct bisection_result *result);
