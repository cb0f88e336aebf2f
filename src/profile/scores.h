// What a run says of itself: a benchmark's time, requests a second, a p99.
//
// Such a quantity is a *measure*, and a *score* is what one run got in it. Scores come from a
// benchmark suite (formats/suites/) or from a user's pattern (experiment/run_output.h). They are
// stored in the profile's metadata, an entry for each, so that kept runs give the same verdict.
#pragma once

#include "base/intern.h"
#include "base/memory.h"
#include "profile/profile.h"

#define META_MEASURE "measure:"            // the start of a key, which the measure's name follows
#define META_FIXED_LENGTH "fixed-length"   // 1 if a time limit ended the run
#define META_OUTPUT_DIGEST "output-digest" // a few bits that tell whether runs printed the same

#define UNIT_OPERATIONS_A_SECOND "ops/s"

struct measure_kind {
    struct str name;
    struct str unit;     // one word; empty if it isn't known
    struct str function; // one word: what a benchmark's function is called; may be empty
    bool is_higher_better;
    bool is_benchmark; // a suite's, which repeats it for as long as it sees fit
    bool is_command;   // a benchmark that is named by its command line, which may hold secrets
};

// Whether `name` is the measure's own, or its function's.
static inline bool measure_kind_answers_to(const struct measure_kind *kind, struct str name)
{
    return str_equal(name, kind->name) || str_equal(name, kind->function);
}

struct score {
    struct measure_kind kind; // its texts end with a NUL
    VEC(double) repeats;      // at least one; all are finite
};

// A zeroed struct is empty.
struct scores {
    VEC(struct score) list;
    struct intern_table names;
    struct arena arena;
};

void scores_deinit(struct scores *scores);

// Copies the kind. A name that is already there gains a repeat. Ignores a value that isn't finite.
void scores_add(struct scores *scores, struct measure_kind kind, double value);

// Returns NULL if there is none.
const struct score *scores_find(const struct scores *scores, struct str name);

double score_mean(const struct score *score);

void profile_set_scores(struct profile *profile, const struct scores *scores);
void profile_get_scores(const struct profile *profile, struct scores *scores);
bool profile_has_scores(const struct profile *profile);

// Returns 0 unless it is a unit of time, such as "ms".
double unit_in_nanoseconds(struct str unit);
