#include "history/gate.h"

#include <math.h>

static unsigned subject_of(const struct quantity *quantity)
{
    return quantity->kind == QUANTITY_TOTAL ? GATE_TOTAL : quantity->resource;
}

const char *quantity_key(const struct quantity *quantity)
{
    return quantity->kind == QUANTITY_TOTAL ? gate_subject_key(GATE_TOTAL)
                                            : quantity->about.name.ptr;
}

static struct gate_limit limit_of(const struct history_series *series,
                                  const struct quantity *quantity, const struct gate_limits *limits)
{
    if (quantity->kind == QUANTITY_FUNCTION)
        return (struct gate_limit){0};
    if (quantity->kind == QUANTITY_MEASURE)
        return gate_limit_of_measure(limits, &quantity->about);
    unsigned subject = subject_of(quantity);
    bool is_time = !series->has_fixed_length && (subject == GATE_TOTAL || subject == RESOURCE_WALL);
    return limits->own[subject].is_set || !is_time ? limits->own[subject] : limits->time;
}

static struct estimate change_at_newest(const struct benchmark_history *benchmark,
                                        const struct quantity *quantity)
{
    size_t last = benchmark->series->points.len - 1;
    struct estimate newest = quantity->course.newest;
    if (isnan(quantity->levels[last]))
        return estimate_untested(NAN, NAN);
    VEC_EACH (event, &benchmark->events) {
        if (event->is_creep || event->point != last)
            continue;
        VEC_EACH (found, &event->changes)
            if (found->quantity == quantity)
                return found->change.estimate;
        // The causes stand for a total that is too noisy to show them, unless it rules them out.
        struct estimate causes = event->sum_of_causes;
        if (quantity->kind == QUANTITY_TOTAL && causes.delta > 0 && newest.high >= causes.delta) {
            causes.low = newest.low;
            causes.high = newest.high;
            causes.is_significant = true;
            return causes;
        }
    }
    return newest;
}

static void add_check(struct history_gate *gate, struct history_check check)
{
    VEC_PUSH(&gate->checks, check);
    gate->result = MAX(gate->result, check.result);
}

static void check_benchmark(struct history_gate *gate, const struct benchmark_history *benchmark,
                            const struct gate_limits *limits)
{
    const struct history_series *series = benchmark->series;
    size_t first = gate->checks.len, last = series->points.len - 1;
    VEC_EACH (quantity, &series->quantities) {
        struct gate_limit limit = limit_of(series, quantity, limits);
        // A measure that the last two commits lack was taken out of its suite.
        bool is_retired = isnan(quantity->levels[last]) && isnan(quantity->levels[last - !!last]);
        if (!limit.is_set || is_retired || series->failed_at_newest)
            continue;
        struct tested_measure tested = {quantity->about, change_at_newest(benchmark, quantity)};
        struct estimate cost = measure_cost(&tested);
        add_check(gate,
                  (struct history_check){series, quantity, limit.percent, tested.estimate,
                                         gate_judge(&cost, cost.is_significant, limit.percent)});
    }
    if (gate->checks.len == first && (limits->time.is_set || series->failed_at_newest))
        add_check(gate, (struct history_check){series, .result = GATE_UNDECIDED});
}

static bool is_followed(const struct commit_history *history, struct str name)
{
    VEC_EACH (series, &history->series)
        VEC_EACH (quantity, &series->quantities)
            if (quantity->kind == QUANTITY_MEASURE
                    ? measure_kind_answers_to(&quantity->about, name)
                    : quantity->kind != QUANTITY_FUNCTION && str_is(name, quantity_key(quantity)))
                return true;
    return false;
}

static struct error *check_name(const struct commit_history *history, struct str name)
{
    return is_followed(history, name)
               ? NULL
               : error_new("'%.*s' has a limit, but no benchmark has such a quantity",
                           STR_ARGS(name));
}

struct error *history_gate_decide(struct history_gate *gate, const struct commit_history *history,
                                  const struct gate_limits *limits)
{
    for (unsigned subject = 0; subject < GATE_SUBJECT_COUNT; subject++)
        if (limits->own[subject].is_set)
            TRY(check_name(history, str_of(gate_subject_key(subject))));
    VEC_EACH (limit, &limits->named)
        TRY(check_name(history, limit->name));
    gate->commit = history->series.items[0].newest_commit;
    VEC_EACH (benchmark, &history->benchmarks)
        if (benchmark->series->is_current)
            check_benchmark(gate, benchmark, limits);
    if (!gate->checks.len)
        gate->result = GATE_UNDECIDED;
    return NULL;
}

void history_gate_deinit(struct history_gate *gate)
{
    VEC_FREE(&gate->checks);
}
