// The two sides' call graphs, laid over each other, and a way to edit both alike.
//
// A function is *one-sided* if only one side has it. A frame's *host* is the nearest of its callers
// that both sides have. A *call* sums all frames of one function under one host. Hosts are what a
// refactoring leaves in place, so however the code between them was rearranged, the time under a
// host stays the same.
#pragma once

#include "base/intern.h"
#include "compare/features.h"

// A difference between the sides' mean counts, and the variance of that difference.
struct shift {
    double delta, variance;
};

// The t that a neighbour's opposite change must reach. It is below CLEAR_T because the place, sign
// and size of that change were all predicted. Noise exceeds it 2.3% of the time.
#define OFFSET_T 2.0

struct function_cost {
    double self[SIDE_COUNT], inclusive[SIDE_COUNT]; // recursion counts once
    double noise;                                   // as features_noise gives it
    bool is_library; // compiled apart from the program, so only a compiler's built-ins replace it
    const struct call *main_call; // its heaviest
    uint32_t main_callee;         // the two-sided function that it calls on its heaviest path; or 0
    uint32_t main_callers[SIDE_COUNT]; // on its heaviest path; or 0
};

struct call {
    uint32_t host, function; // the host is 0 for an outermost frame
    double self[SIDE_COUNT], inclusive[SIDE_COUNT];
    bool is_direct; // in some stack, nothing stands between the two
    // The edit: NO_ID for none, the host to inline the function there, or else its new name.
    uint32_t target;
    bool is_own_time_only; // the new name is not for the frames that call something
};

struct overlay {
    struct counts *counts;
    size_t function_count;
    struct function_cost *functions; // by name
    VEC(struct call) calls;
    struct intern_table keys;
    struct graph_node *nodes; // by stack
    size_t node_count;
};

// `noise` is by name. The graph is out of date once the counts change.
void overlay_init(struct overlay *graph, struct counts *counts, const double *noise);
void overlay_deinit(struct overlay *graph);

// Returns NULL if neither side has that call.
struct call *overlay_find(const struct overlay *graph, uint32_t host, uint32_t function);

// Makes the calls' edits in the stacks of both sides. Returns whether there were any.
bool overlay_apply(const struct overlay *graph);

static inline void means_add(double sums[SIDE_COUNT], const double means[SIDE_COUNT])
{
    sums[SIDE_BASE] += means[SIDE_BASE];
    sums[SIDE_NEW] += means[SIDE_NEW];
}

static inline double means_delta(const double means[SIDE_COUNT])
{
    return means[SIDE_NEW] - means[SIDE_BASE];
}

static inline double means_sum(const double means[SIDE_COUNT])
{
    return means[SIDE_NEW] + means[SIDE_BASE];
}

static inline bool means_are_one_sided(const double means[SIDE_COUNT])
{
    return (means[SIDE_BASE] > 0) != (means[SIDE_NEW] > 0);
}

// The side that has more.
static inline enum side means_side(const double means[SIDE_COUNT])
{
    return means_delta(means) > 0 ? SIDE_NEW : SIDE_BASE;
}

static inline struct shift shift_of(const double means[SIDE_COUNT], double noise)
{
    return (struct shift){means_delta(means), noise * means_sum(means) / 2};
}

static inline struct shift shift_plus(struct shift a, struct shift b)
{
    return (struct shift){a.delta + b.delta, a.variance + b.variance};
}

// `part` must be included in `whole`.
static inline struct shift shift_minus(struct shift whole, struct shift part)
{
    return (struct shift){whole.delta - part.delta, fmax(whole.variance - part.variance, 0)};
}

// Whether it is more than `errors` standard errors from zero.
static inline bool shift_exceeds(struct shift shift, double errors)
{
    return shift.delta * shift.delta > errors * errors * shift.variance;
}

static inline struct shift function_shift(const struct overlay *graph, uint32_t function)
{
    return shift_of(graph->functions[function].self, graph->functions[function].noise);
}

static inline struct shift call_shift(const struct overlay *graph, const struct call *call)
{
    return shift_of(call->self, graph->functions[call->function].noise);
}
