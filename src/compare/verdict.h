// The result of a comparison.
//
// A verdict holds an outcome (slower, faster and so on) and the evidence for it: the estimated
// change of the total and of each resource, the functions that caused it, and the time that only
// moved in a refactoring. It is plain data, which render/verdict/ puts into words. Amounts are per
// run, in the unit of the run set, whose dictionary holds the names and stacks.
#pragma once

#include "compare/duets.h"
#include "compare/features.h"
#include "compare/moves.h"

enum method { METHOD_AUTO, METHOD_HOTELLING };

enum outcome {
    OUTCOME_UNCHANGED,
    OUTCOME_SLOWER,
    OUTCOME_FASTER,
    OUTCOME_MIXED,
    OUTCOME_INCONCLUSIVE,
};

// The words for these, by value, each list ending with NULL.
extern const char *const method_words[];
extern const char *const outcome_words[];
extern const char *const side_words[];
extern const char *const resource_keys[];

// Fewer runs than this, on both sides together, are not tested. In resampled recordings of
// unchanged code, one run a side gave a false alarm 15% of the time, and two a side rarely found a
// planted change.
enum { MIN_RUNS = 5 };

struct change {
    enum feature_kind kind;
    uint32_t function; // for a stack, its leaf
    uint32_t via;      // the stack that carries most of it
    bool is_remainder; // other changes took a good part of its stacks
    struct estimate estimate;
    double *observations; // that it was estimated from, in the verdict's arena; NaN if left out
};
typedef VEC(struct change) change_list;

struct tested_measure {
    struct measure_kind kind; // the run set owns its texts
    struct estimate estimate;
    double *observations;    // in the verdict's arena; NaN for a run that lacks it
    size_t runs[SIDE_COUNT]; // that have it
};
typedef VEC(struct tested_measure) measure_list;

// The measure's estimate, turned so that a rise is for the worse. The base is never negative.
struct estimate measure_cost(const struct tested_measure *measure);

// Whether runs stop when their work is done, or after a set time. See measures.h. Where that is
// only suspected, a change in their time counts, but the lack of one proves nothing.
enum run_length { LENGTH_FREE, LENGTH_SUSPECT, LENGTH_FIXED };

struct hotelling_test {
    double t_squared, f, p;
    size_t stacks, df; // F's two degrees of freedom
};

// What became of the time that runs waited for a CPU which other programs held. See totals.h.
enum queueing { QUEUEING_UNKNOWN, QUEUEING_LEFT_OUT, QUEUEING_COUNTED };

// All zeros is safe to deinit.
struct verdict {
    const struct run_set *set;   // borrowed
    const char *const *commands; // by side, and borrowed; NULL if they aren't known
    const char *new_name;        // borrowed; NULL unless the new side is one of many variants
    const struct gate *gate;     // borrowed; NULL if there is none
    enum method method;
    double alpha;       // this comparison's share
    size_t comparisons; // that share alpha equally
    bool is_interleaved, is_normalized;
    struct duet_check duets;

    enum outcome outcome;
    bool has_too_few_runs; // so nothing was tested
    bool lacks_samples;    // some run does, so only wall time was tested
    struct estimate total;
    bool total_has_background; // see run_set_is_of_locks
    double *total_observations;
    bool has_resource[RESOURCE_COUNT]; // every run states it
    struct estimate resources[RESOURCE_COUNT];
    double *resource_observations[RESOURCE_COUNT];
    enum queueing queueing;
    double queue_ns[SIDE_COUNT]; // means per run
    // Among shares the total is fixed, so this stands for the net change, against the base total.
    struct estimate sum_of_changes;

    // If the runs sampled allocations: a verdict for each metric, which may be this one. Like peak
    // memory, the others have no say in this outcome. They are borrowed.
    const struct verdict *heap[HEAP_METRIC_COUNT];

    enum run_length length;
    measure_list measures;           // those that both sides have
    measure_list unmatched_measures; // the others, untested

    change_list changes;  // the significant ones, largest first
    change_list untested; // the largest differences, if there are too few runs
    move_list moves;
    struct estimate unplaced; // of the samples that are in no known function
    id_list change_of_column; // a place in `changes`, or NO_ID
    // By side and column: the means that the changes were estimated from. Only for a set with
    // lines.
    double *column_means[SIDE_COUNT];

    // Of the default method.
    bool is_approximate; // too few runs for a permutation test
    size_t features_tested;
    double sample_weight;
    double interrupt_shares[SIDE_COUNT];
    double speed_ratio; // new over base, of the run speed that was divided out; else 0
    // How large a change in one function could go unnoticed: in a typical one, and at worst.
    double typical_min_detectable_effect, worst_min_detectable_effect;

    struct hotelling_test hotelling;
    struct arena arena;
};

void verdict_deinit(struct verdict *verdict);

// Returns a copy of the observations, times `factor`, that lasts as long as the verdict.
double *verdict_keep_observations(struct verdict *verdict, const double *observations,
                                  double factor);

// Returns an array by stack, for the caller to free: the place in `changes`, plus one, of the
// change that the stack's innermost frame shows, or else 0.
uint32_t *verdict_mark_stacks(const struct verdict *verdict);

// Whether a finding has a say in the outcome.
bool verdict_counts(const struct verdict *verdict, const struct estimate *estimate);

static inline bool verdict_has_heap(const struct verdict *verdict)
{
    return verdict->heap[HEAP_ALLOCATED];
}

// Whether the measures alone decide the outcome.
static inline bool verdict_rests_on_measures(const struct verdict *verdict)
{
    return verdict->length == LENGTH_FIXED && verdict->measures.len;
}

// Whether a slowdown of the whole program could leave no trace in the runs.
static inline bool verdict_may_be_blind(const struct verdict *verdict)
{
    return verdict->length != LENGTH_FREE && !verdict->measures.len && !verdict->is_normalized;
}

// The wall time as far as it tells of speed, which it doesn't where runs have a fixed length. It is
// otherwise not significant.
const struct estimate *verdict_wall(const struct verdict *verdict);

// Sets the outcome from the findings.
void verdict_decide(struct verdict *verdict);

// Puts the largest change first. Fills `places`, by former place, if it isn't NULL.
void changes_rank(change_list *changes, uint32_t *places);

// These two keep `change_of_column` true. `is_kept` is by change.
void verdict_rank_changes(struct verdict *verdict);
void verdict_keep_changes(struct verdict *verdict, const bool *is_kept);
