// The gate decides from a verdict whether a change is too slow to accept.
//
// It looks for the largest significant rise in the total, in the wall time or in any single cause,
// and compares that with a limit. It only computes the decision: the caller reports it, and chooses
// an exit status.
#pragma once

#include "compare/verdict.h"

enum gate_result {
    GATE_PASS,
    GATE_FAIL,      // a significant slowdown is above the limit
    GATE_UNDECIDED, // there were too few runs to test anything
};

struct gate {
    enum gate_result result;
    double slowdown; // as a share of the base's total or wall time; 0 if none is significant
};

// A slowdown that equals the limit passes.
struct gate gate_decide(const struct verdict *verdict, double limit_percent);
