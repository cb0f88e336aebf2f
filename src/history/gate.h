// Decides whether the newest commit is too costly to accept, by the rules of compare/gate.h.
//
// Each limited quantity of each benchmark that was run at that commit gets a check. It fails if the
// quantity stepped there by more than the limit, and passes if the whole interval of its change is
// within the limit. An older step has no say: it is not this commit's doing.
#pragma once

#include "compare/gate.h"
#include "history/history.h"

struct history_check {
    const struct history_series *series;
    const struct quantity *quantity; // NULL if the series has nothing that can be judged
    double limit_percent;
    struct estimate estimate; // significant if it is a step
    enum gate_result result;
};

// A zeroed struct is safe to deinit.
struct history_gate {
    enum gate_result result;
    struct str commit;
    VEC(struct history_check) checks;
};

// It is an error if no benchmark has a quantity that a limit names.
MUST_CHECK struct error *history_gate_decide(struct history_gate *gate,
                                             const struct commit_history *history,
                                             const struct gate_limits *limits);
void history_gate_deinit(struct history_gate *gate);

// The quantity's name, as a limit would give it.
const char *quantity_key(const struct quantity *quantity);
