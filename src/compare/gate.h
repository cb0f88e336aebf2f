// The gate decides from a verdict whether a change is too costly to accept.
//
// It judges the program as a whole, so a cause that others offset doesn't trip it. Each quantity
// that has a limit gets a *check*, with one of three results. It fails if the quantity rose
// significantly, beyond drift, by more than the limit. It passes if the whole interval is within
// the limit. Otherwise the runs can't tell, and it is undecided. The gate's result is the worst of
// its checks'. It only computes the decision: the caller reports it, and chooses an exit status.
#pragma once

#include "compare/verdict.h"

// From best to worst.
enum gate_result { GATE_PASS, GATE_UNDECIDED, GATE_FAIL };
extern const char *const gate_result_words[];

// What can be limited: each resource, by its own number, and the profile's total.
enum { GATE_TOTAL = RESOURCE_COUNT, GATE_SUBJECT_COUNT };
const char *gate_subject_key(unsigned subject);

struct gate_limit {
    bool is_set;
    double percent;
};

// The name is a measure's, or else that of a benchmark's function, for all that share it, or else
// that of a metric of allocations.
struct named_limit {
    struct str name; // borrowed
    double percent;
};

struct gate_limits {
    struct gate_limit time; // for the total, the wall time and measures that have none of their own
    struct gate_limit own[GATE_SUBJECT_COUNT];
    VEC(struct named_limit) named;
};

// Its very name goes before its function's, and that before a limit without a name.
struct gate_limit gate_limit_of_measure(const struct gate_limits *limits,
                                        const struct measure_kind *kind);

// The result of one check. A rise of `cost` is for the worse, and `is_real` if it can't be noise.
enum gate_result gate_judge(const struct estimate *cost, bool is_real, double limit_percent);

struct gate_check {
    unsigned subject;
    double limit_percent;
    const struct estimate *estimate; // in the verdict
    enum gate_result result;
    const struct tested_measure *measure; // or NULL; it stands in place of the subject
    const struct verdict *part;           // likewise: the one for a metric of allocations
    bool has_unseen; // it is undecided, as the runs lack some allocations or locks
};

struct gate {
    enum gate_result result;
    struct gate_check *checks; // in the verdict's arena
    size_t check_count;
    bool is_blind; // time has a limit but says nothing in these runs, so the gate can't pass
};

// The name of what it checks, as a limit would give it.
const char *gate_check_key(const struct gate_check *check);

// For a measure where more is better, a fall is limited. A change that equals the limit passes. It
// is an error if the runs lack a quantity that has a limit of its own.
MUST_CHECK struct error *gate_decide(struct verdict *verdict, const struct gate_limits *limits,
                                     struct gate *gate);

// The result for several variants: the worst of any. A verdict without a gate passes.
enum gate_result gate_worst_result(const struct verdict *const *verdicts, size_t count);
