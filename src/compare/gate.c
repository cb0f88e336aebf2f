#include "compare/gate.h"

// Allows for rounding: 100 * 0.07 is slightly above 7.
static const double ROUNDING_MARGIN = 1e-12;

const char *const gate_result_words[] = {"pass", "undecided", "fail", NULL};

const char *gate_subject_key(unsigned subject)
{
    return subject == GATE_TOTAL ? "total" : resource_keys[subject];
}

// Returns NULL if the runs don't have it.
static const struct estimate *find_estimate(const struct verdict *verdict, unsigned subject)
{
    if (subject != GATE_TOTAL)
        return verdict->has_resource[subject] ? &verdict->resources[subject] : NULL;
    if (verdict->lacks_samples)
        return NULL;
    return verdict->is_normalized ? &verdict->sum_of_changes : &verdict->total;
}

static bool is_time(const struct verdict *verdict, unsigned subject)
{
    // Shares are compared when runs have a fixed length, so their wall time says nothing.
    return subject == GATE_TOTAL || (subject == RESOURCE_WALL && !verdict->is_normalized);
}

static enum gate_result judge(const struct verdict *verdict, const struct estimate *estimate,
                              double limit_percent)
{
    double limit = limit_percent / 100 * estimate->before * (1 + ROUNDING_MARGIN);
    if (verdict_counts(verdict, estimate) && estimate->delta > limit)
        return GATE_FAIL;
    return estimate->high <= limit ? GATE_PASS : GATE_UNDECIDED;
}

struct error *gate_decide(const struct verdict *verdict, const struct gate_limits *limits,
                          struct gate *gate)
{
    *gate = (struct gate){0};
    for (unsigned subject = 0; subject < GATE_SUBJECT_COUNT; subject++) {
        const struct estimate *estimate = find_estimate(verdict, subject);
        struct gate_limit limit = limits->own[subject];
        if (limit.is_set && !estimate)
            return error_new("%s has a limit, but not every run has recorded it",
                             gate_subject_key(subject));
        if (!limit.is_set && is_time(verdict, subject))
            limit = limits->time;
        if (!limit.is_set || !estimate)
            continue;
        enum gate_result result = judge(verdict, estimate, limit.percent);
        gate->checks[gate->check_count++] =
            (struct gate_check){subject, limit.percent, estimate, result};
        gate->result = MAX(gate->result, result);
    }
    if (!gate->check_count)
        gate->result = GATE_UNDECIDED;
    return NULL;
}
