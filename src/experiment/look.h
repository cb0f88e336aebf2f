// Compares the runs that an experiment has made so far, to see whether it may stop.
//
// A look loads and tests the runs just as the final verdict will, so the two can't differ. When to
// look is the subject of stats/looks.h, and what counts as clear that of compare/clarity.h.
#pragma once

#include "compare/compare.h"
#include "compare/gate.h"
#include "load/loader.h"

// What the experiment is to find out. What it points to is borrowed.
struct question {
    const struct load_options *load;
    const struct compare_options *compare;
    const struct gate_limits *limits; // NULL if there is no gate
    double precision_percent;
    bool accepts_cause; // without a gate, a slowdown is clear enough once its causes are
};

struct look {
    bool is_clear;
    bool doubts_duets; // the plain rounds contradict them
    double low, high;  // the range of the change, as shares; NaN if nothing was tested
};

// Gives no warnings, since the final verdict will.
MUST_CHECK struct error *look_at_runs(const struct question *question,
                                      const struct source_list sides[SIDE_COUNT],
                                      const struct context *context, struct look *look);

// Makes `all` stand for one more comparison: it is clear if each is, and has the widest range.
void look_join(struct look *all, const struct look *other);
