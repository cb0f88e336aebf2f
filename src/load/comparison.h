// Loads runs, compares them and applies the gate.
//
// A comparison is of one variant with the base. An experiment's looks and the final verdict both
// make theirs here, so the two can't differ.
#pragma once

#include "compare/compare.h"
#include "compare/gate.h"
#include "load/report_input.h"
#include "load/vectors.h"

// How to compare. What it points to is borrowed.
struct comparison_plan {
    const struct load_options *load;
    const struct compare_options *compare;
    const struct gate_limits *limits; // NULL if there is no gate
    const char *limits_name;          // goes before an error about the limits; may be NULL
    // Lets the caller add warnings about the runs, before they are compared. May be NULL.
    void (*inspect_runs)(struct loaded_runs *runs, struct warnings *warnings);
};

// Its parts point to each other, so it must not move. A zeroed struct is safe to deinit.
struct comparison {
    struct load_options load; // which the runs and a report's inputs borrow
    struct loaded_runs runs;
    struct verdict verdict;
    struct gate gate;
    // If the runs sampled allocations, each other metric of those is compared likewise.
    struct heap_comparison {
        struct load_options load;
        struct loaded_runs runs;
        struct verdict verdict;
    } heap[HEAP_METRIC_COUNT];
};

// Fills a zeroed struct, and also `report` unless that is NULL.
MUST_CHECK struct error *comparison_make(const struct comparison_plan *plan,
                                         const struct source_list sides[SIDE_COUNT],
                                         struct report_inputs *report,
                                         struct comparison *comparison, struct context *context);

// Only makes the verdict, of runs that were loaded from `sides`.
MUST_CHECK struct error *comparison_test(const struct comparison_plan *plan,
                                         const struct source_list sides[SIDE_COUNT],
                                         struct comparison *comparison, struct context *context);

void comparison_deinit(struct comparison *comparison);

// The runs of several variants, of which the first is the base. All is borrowed.
struct variant_runs {
    size_t count;
    const char *const *names;
    const struct source_list *sources;
};

// Gets each comparison as soon as it is made. A report's inputs and the runs' lines are large, so
// they last only as long as the call. They are NULL unless the consumer wants them.
struct comparison_consumer {
    struct error *(*consume)(void *arg, size_t variant, struct verdict *verdict,
                             struct report_inputs *report);
    void *arg;
    bool wants_report;
};

// One for each variant after the base. A zeroed struct is safe to deinit.
struct comparisons {
    size_t count;
    struct comparison *items;
    const struct verdict **verdicts; // of the items
};

// Fills a zeroed struct. Variants beyond those of the base's experiment are left out, with a note.
MUST_CHECK struct error *comparisons_make(const struct comparison_plan *plan,
                                          const struct variant_runs *variants,
                                          const struct comparison_consumer *consumer,
                                          struct comparisons *all, struct context *context);
void comparisons_deinit(struct comparisons *all);
