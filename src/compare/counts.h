// A run set in units of samples, as the default method works on it.
//
// The sampling error of a value depends on how many samples it stands for, so values are first
// divided by the weight of one sample. The method also drops some stacks (interrupts), merges
// others (refactored functions) and rescales runs (the machine's speed). It does all that here, and
// leaves the run set's values as they are. Columns map to *slots* for this purpose: a dropped
// column has no slot, and merged columns share one.
#pragma once

#include "compare/run_set.h"

// A smaller change, as a share of the base total, is never reported. This is a policy and not a
// result of statistics: with enough runs, any difference becomes significant, even one that comes
// from where the linker happened to put the code. Half a percent is 10 samples in a run of 2,000.
#define MIN_SHARE 0.005

// At first, each column has a slot of its own.
struct slot {
    uint32_t stack;
    double means[SIDE_COUNT]; // both 0 once the slot is out of use
};

struct counts {
    struct run_set *set;
    struct design design;
    double sample_weight;                // the value of one count
    double interrupt_shares[SIDE_COUNT]; // of the values, which were set aside
    double *totals;                      // by run
    double min_change;                   // MIN_SHARE of the base total and the background
    double background;                   // is added to each total for its test; see below

    double *scales; // by run: counts for each unit of value
    double *speeds; // by run: how slow the machine was, which is divided out; 1 at first
    VEC(struct slot) slots;
    id_list slot_of_column; // NO_ID if set aside
    id_list slot_of_stack;
};

// Whether the runs measure waiting for locks. A run may well have none of that, and a microsecond
// that becomes ten doesn't matter. So it is judged against a *background*: the base's wall time.
bool run_set_is_of_locks(const struct run_set *set);

// With `normalize`, each run is scaled to the mean base total.
void counts_init(struct counts *counts, struct run_set *set, bool normalize, bool skip_interrupts);
void counts_deinit(struct counts *counts);

// Like run_set_unpack, but the cells hold slots and counts.
void counts_unpack(const struct counts *counts, size_t run, cell_list *cells);

// Takes a speed for each run, or NULL for all 1.
void counts_set_speeds(struct counts *counts, const double *speeds);

// Fills `observations` with each run's sum of the slots that are `chosen`.
void counts_sum(const struct counts *counts, const bool *chosen, double *observations);

// Gives each slot the stack `stacks[slot]`. Slots that then have the same stack are merged, and
// those with the empty stack are set aside.
void counts_restack(struct counts *counts, const uint32_t *stacks);

static inline double slot_delta(const struct slot *slot)
{
    return slot->means[SIDE_NEW] - slot->means[SIDE_BASE];
}

static inline bool slot_is_used(const struct slot *slot)
{
    return slot->means[SIDE_BASE] > 0 || slot->means[SIDE_NEW] > 0;
}

// Replaces the contents of `functions` with those of a stack, outermost first.
void stack_functions(const struct stack_dict *dict, uint32_t stack, id_list *functions);
uint32_t stack_leaf_function(const struct stack_dict *dict, uint32_t stack);
