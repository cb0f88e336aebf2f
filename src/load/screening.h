// Finds the runs of a comparison that don't count, and what the others have in common.
//
// A run that crashed or was cut short did less work, and would pass for a fast one. A run that
// could sample the kernel holds time that an ordinary user's run lacks. Neither shows in one run
// alone: a status of 1 may be how the program always ends. So a few facts are noted of each run as
// it is loaded, and they are judged together at the end. If that changes anything, which is rare,
// the runs are loaded again.
#pragma once

#include "compare/run_set.h"
#include "load/sources.h"

// A zeroed struct is empty.
struct screening {
    VEC(struct screened_run) runs;

    bool joins_aliases; // the loader sets this if it must load the runs again anyway

    // The result.
    struct source_list kept[SIDE_COUNT]; // these borrow their sources
    bool drops_runs, drops_kernel;
};

void screening_deinit(struct screening *screening);

// Notes the next run. They come in the order of their sources, base first.
void screening_add(struct screening *screening, enum side side, const struct profile *profile);

// Fills the result. Fails if a side has no run left. For a mere picture, a program that always
// crashes is fine, but not if the runs are `for_test`.
MUST_CHECK struct error *screening_decide(struct screening *screening,
                                          const struct source_list sides[SIDE_COUNT],
                                          bool for_test);

// Tells the set, and the user, of all that was left out. That includes the sides' backups.
void screening_report(const struct screening *screening, const struct source_list sides[SIDE_COUNT],
                      struct run_set *set, struct warnings *warnings);

// Sets the values of the samples that were taken in the kernel to zero, and takes from waits
// their stacks and causes, which only the kernel can tell.
void profile_drop_kernel_time(struct profile *profile);

// Fails if one of them is a pipe. `cause` says why they must be read again.
MUST_CHECK struct error *sources_check_can_read_again(const struct source_list *sources,
                                                      const char *cause);
