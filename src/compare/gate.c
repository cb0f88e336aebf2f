#include "compare/gate.h"

#include "compare/unseen.h"

// Allows for rounding: 100 * 0.07 is slightly above 7.
static const double ROUNDING_MARGIN = 1e-12;

const char *const gate_result_words[] = {"pass", "undecided", "fail", NULL};

const char *gate_subject_key(unsigned subject)
{
    return subject == GATE_TOTAL ? "total" : resource_keys[subject];
}

const char *gate_check_key(const struct gate_check *check)
{
    if (check->part)
        return check->part->set->metric;
    return check->measure ? check->measure->kind.name.ptr : gate_subject_key(check->subject);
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
    if (verdict_rests_on_measures(verdict) ||
        (verdict->length == LENGTH_FIXED && !verdict->is_normalized))
        return false;
    // Shares are compared when runs have a fixed length, so their wall time says nothing.
    return subject == GATE_TOTAL || (subject == RESOURCE_WALL && !verdict->is_normalized);
}

enum gate_result gate_judge(const struct estimate *cost, bool is_real, double limit_percent)
{
    double limit = limit_percent / 100 * cost->before * (1 + ROUNDING_MARGIN);
    if (is_real && cost->delta > limit)
        return GATE_FAIL;
    return cost->high <= limit ? GATE_PASS : GATE_UNDECIDED;
}

static struct error *check_name(const struct verdict *verdict, const struct named_limit *limit)
{
    enum { MAX_SHOWN = 5 };
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (unsigned subject = 0; subject < GATE_SUBJECT_COUNT; subject++)
        buffer_printf(&names, "%s%s", subject ? ", " : "", gate_subject_key(subject));
    for (enum heap_metric metric = 0; verdict_has_heap(verdict) && metric < HEAP_METRIC_COUNT;
         metric++) {
        if (str_is(limit->name, heap_metrics[metric].name))
            return NULL;
        buffer_printf(&names, ", %s", heap_metrics[metric].name);
    }
    VEC_EACH (measure, &verdict->measures) {
        if (measure_kind_answers_to(&measure->kind, limit->name))
            return NULL;
        ptrdiff_t place = measure - verdict->measures.items;
        if (place <= MAX_SHOWN)
            buffer_printf(&names, ", %s", place < MAX_SHOWN ? measure->kind.name.ptr : "...");
    }
    return error_new("'%.*s' can't be limited; choose from %s", STR_ARGS(limit->name),
                     buffer_c_str(&names));
}

struct gate_limit gate_limit_of_measure(const struct gate_limits *limits,
                                        const struct measure_kind *kind)
{
    struct gate_limit found = limits->time;
    bool is_exact = false;
    VEC_EACH (limit, &limits->named) {
        bool has_name = str_equal(limit->name, kind->name);
        if (has_name || (!is_exact && measure_kind_answers_to(kind, limit->name)))
            found = (struct gate_limit){true, limit->percent};
        is_exact |= has_name;
    }
    return found;
}

static struct error *check_measures(const struct verdict *verdict, const struct gate_limits *limits,
                                    struct gate *gate)
{
    VEC_EACH (limit, &limits->named)
        TRY(check_name(verdict, limit));
    VEC_EACH (measure, &verdict->measures) {
        struct gate_limit limit = gate_limit_of_measure(limits, &measure->kind);
        if (!limit.is_set)
            continue;
        struct estimate cost = measure_cost(measure);
        enum gate_result result = gate_judge(&cost, verdict_counts(verdict, &cost), limit.percent);
        gate->checks[gate->check_count++] = (struct gate_check){.limit_percent = limit.percent,
                                                                .estimate = &measure->estimate,
                                                                .result = result,
                                                                .measure = measure};
        gate->result = MAX(gate->result, result);
    }
    return NULL;
}

// What was not seen may have grown. And a rise is none if only the base was not all seen.
static void allow_for_unseen(const struct run_set *set, struct gate_check *check)
{
    check->has_unseen = check->result == GATE_FAIL
                            ? find_blind_side(set) == SIDE_BASE
                            : side_has_unseen(set, SIDE_BASE) || side_has_unseen(set, SIDE_NEW);
    if (check->has_unseen)
        check->result = GATE_UNDECIDED;
}

// The last limit for a metric stands.
static void check_heap(const struct verdict *verdict, const struct gate_limits *limits,
                       struct gate *gate)
{
    for (enum heap_metric metric = 0; verdict_has_heap(verdict) && metric < HEAP_METRIC_COUNT;
         metric++) {
        const struct verdict *part = verdict->heap[metric];
        struct gate_check check = {.estimate = find_estimate(part, GATE_TOTAL) ?: &part->total};
        VEC_EACH (limit, &limits->named)
            if (str_is(limit->name, heap_metrics[metric].name)) {
                check.limit_percent = limit->percent;
                check.part = part;
            }
        if (!check.part)
            continue;
        check.result =
            gate_judge(check.estimate, verdict_counts(part, check.estimate), check.limit_percent);
        allow_for_unseen(part->set, &check);
        gate->checks[gate->check_count++] = check;
        gate->result = MAX(gate->result, check.result);
    }
}

struct error *gate_decide(struct verdict *verdict, const struct gate_limits *limits,
                          struct gate *gate)
{
    *gate = (struct gate){
        .checks = ARENA_NEW(&verdict->arena, struct gate_check,
                            GATE_SUBJECT_COUNT + HEAP_METRIC_COUNT + verdict->measures.len)};
    TRY(check_measures(verdict, limits, gate));
    check_heap(verdict, limits, gate);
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
        enum gate_result result =
            gate_judge(estimate, verdict_counts(verdict, estimate), limit.percent);
        if (result == GATE_PASS && !limits->own[subject].is_set && verdict_may_be_blind(verdict))
            continue;
        struct gate_check check = {subject, limit.percent, estimate, result};
        if (subject == GATE_TOTAL)
            allow_for_unseen(verdict->set, &check);
        gate->checks[gate->check_count++] = check;
        gate->result = MAX(gate->result, check.result);
    }
    gate->is_blind = limits->time.is_set && verdict_may_be_blind(verdict);
    if (!gate->check_count || gate->is_blind)
        gate->result = MAX(gate->result, GATE_UNDECIDED);
    return NULL;
}

enum gate_result gate_worst_result(const struct verdict *const *verdicts, size_t count)
{
    enum gate_result worst = GATE_PASS;
    for (size_t i = 0; i < count; i++)
        if (verdicts[i]->gate)
            worst = MAX(worst, verdicts[i]->gate->result);
    return worst;
}
