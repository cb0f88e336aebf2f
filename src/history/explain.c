#include "history/explain.h"

#include <math.h>

// Runs on each side of an event. Reading them takes most of the time, so there is a budget for all.
enum { MAX_SIDE_RUNS = 20, MIN_SIDE_RUNS = 5, RUN_BUDGET = 500 };

// A step that could be at any of so many commits may be a stretch of creep.
enum { VAGUE_PLACES = 4 };

// Where one side's runs are looked for: from the point `from`, in a direction, until `end`.
struct window {
    int64_t from, end, direction;
};

static bool is_spike(const struct history_event *event, uint32_t point)
{
    VEC_EACH (found, &event->changes)
        VEC_EACH (spike, &found->quantity->course.spikes)
            if (*spike == point)
                return true;
    return false;
}

// Creep is seen from the ends of the part that a machine saw. Returns how many points that has.
static size_t find_creep_windows(const struct history_series *series,
                                 const struct history_event *creep, uint32_t machine,
                                 struct window windows[SIDE_COUNT])
{
    int64_t first = creep->latest, last = creep->earliest;
    VEC_EACH (place, &series->places)
        if (place->machine == machine && place->point >= creep->earliest &&
            place->point <= creep->latest) {
            first = MIN(first, place->point);
            last = MAX(last, place->point);
        }
    int64_t length = MAX(last - first + 1, 0);
    windows[SIDE_BASE] = (struct window){first, first + length / 3, 1};
    windows[SIDE_NEW] = (struct window){last, last - length / 3, -1};
    return (size_t)length;
}

// A step's sides end at the steps next to it, and leave out the points that could be on either,
// as long as others remain.
static void find_step_windows(const struct history_series *series, const history_event_list *events,
                              const struct history_event *event, struct window windows[SIDE_COUNT])
{
    int64_t start = 0, end = (int64_t)series->points.len;
    VEC_EACH (other, events) {
        if (!other->is_creep && other->point < event->point)
            start = other->point;
        if (!other->is_creep && other->point > event->point)
            end = MIN(end, other->point);
    }
    int64_t before = event->earliest > start + 1 ? event->earliest : event->point;
    int64_t after = event->latest + 1 < end ? event->latest : event->point;
    windows[SIDE_BASE] = (struct window){MIN(before, event->point) - 1, start - 1, -1};
    windows[SIDE_NEW] = (struct window){after, end, 1};
}

// Fills an empty list with one machine's runs, oldest first.
static void choose_runs(const struct history_series *series, const struct history_event *event,
                        struct window window, uint32_t machine, size_t most,
                        struct source_list *sources)
{
    CLEANUP(id_list_deinit) id_list runs = {0};
    const struct quantity *total = series_total(series);
    for (int64_t at = window.from; at != window.end && runs.len < most; at += window.direction) {
        const struct history_point *point = &series->points.items[at];
        for (uint32_t i = 0; i < point->run_count && runs.len < most; i++) {
            uint32_t run = point->first_run + (window.direction > 0 ? i : point->run_count - 1 - i);
            bool has_samples =
                total ? !isnan(total->values[run]) : series->runs.items[run]->total > 0;
            if (has_samples && series->places.items[run].machine == machine &&
                (at == window.from || !is_spike(event, (uint32_t)at)))
                VEC_PUSH(&runs, run);
        }
    }
    if (window.direction < 0)
        ids_reverse(runs.items, runs.len);
    VEC_EACH (run, &runs)
        VEC_PUSH(&sources->list, &series->runs.items[*run]->source);
}

struct event_sides {
    struct source_list sources[SIDE_COUNT];
};

static void event_sides_deinit(struct event_sides *sides)
{
    source_list_deinit(&sides->sources[SIDE_BASE]);
    source_list_deinit(&sides->sources[SIDE_NEW]);
}

static size_t count_pairs(const struct event_sides *sides)
{
    return sides->sources[SIDE_BASE].list.len * sides->sources[SIDE_NEW].list.len;
}

// Takes the machine that saw most of both sides.
static void choose_sides(const struct history_series *series, const history_event_list *events,
                         const struct history_event *event, size_t most, struct event_sides *best)
{
    struct window windows[SIDE_COUNT];
    if (!event->is_creep)
        find_step_windows(series, events, event, windows);
    size_t best_score = 0;
    for (uint32_t machine = 0; machine < series->machines.len; machine++) {
        size_t length = event->is_creep ? find_creep_windows(series, event, machine, windows) : 1;
        CLEANUP(event_sides_deinit) struct event_sides sides = {0};
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            choose_runs(series, event, windows[side], machine, most, &sides.sources[side]);
        if (length * count_pairs(&sides) > best_score) {
            best_score = length * count_pairs(&sides);
            struct event_sides former = *best;
            *best = sides;
            sides = former;
        }
    }
}

// Whether it is large against the spread of single runs. That is being beyond drift, but without
// the margin of MIN_SHARE, which a step in a share has met already.
static bool stands_out(const struct verdict *verdict, const struct change *cause)
{
    struct design all = verdict->set->design, used = {0};
    AUTO_FREE double *observations = NEW(double, all.runs);
    for (size_t run = 0; run < all.runs; run++)
        if (!isnan(cause->observations[run])) {
            observations[used.runs++] = cause->observations[run];
            used.base_runs += design_side(all, run) == SIDE_BASE;
        }
    return fabs(cause->estimate.delta) >=
           DRIFT_DEVIATIONS * sqrt(observations_pooled_variance(used, observations));
}

// Returns the quantity of the cause's function if that moved the same way in the event, or else
// NULL.
static const struct quantity *find_witness(const struct history_event *event,
                                           const struct verdict *verdict,
                                           const struct change *cause)
{
    struct str name = stack_dict_name(&verdict->set->dict, cause->function);
    const struct quantity *witness = NULL;
    VEC_EACH (found, &event->changes) {
        const struct quantity *quantity = found->quantity;
        if (quantity->kind == QUANTITY_FUNCTION && str_equal(quantity->about.name, name) &&
            found->change.estimate.delta * cause->estimate.delta > 0 &&
            (!found->is_tentative || stands_out(verdict, cause)) &&
            (!witness || quantity->is_inclusive == (cause->kind == FEATURE_INCLUSIVE)))
            witness = quantity;
    }
    return witness;
}

static bool is_vague(const struct history_event *step)
{
    return step->latest - step->earliest + 1 >= VAGUE_PLACES;
}

// Creep is compared across any steps within it, whose causes are not its own.
static bool stepped_within(const history_event_list *events, const struct history_event *creep,
                           const struct verdict *verdict, const struct change *cause)
{
    VEC_EACH (step, events)
        if (!step->is_creep && !is_vague(step) && step->point > creep->earliest &&
            step->point <= creep->latest && find_witness(step, verdict, cause))
            return true;
    return false;
}

static bool is_tentative(const struct history_event *event)
{
    VEC_EACH (found, &event->changes)
        if (!found->is_tentative)
            return false;
    return true;
}

static void keep_causes(struct history_series *series, const history_event_list *events,
                        struct history_event *event, struct verdict *verdict)
{
    AUTO_FREE bool *is_kept = NEW(bool, verdict->changes.len);
    bool may_be_refactoring =
        event_is_of_functions(event) && !is_tentative(event) && verdict->moves.len;
    bool needs_witness = may_be_refactoring || is_tentative(event);
    double sum = 0;
    for (size_t i = 0; i < verdict->changes.len; i++) {
        struct change *cause = &verdict->changes.items[i];
        const struct quantity *witness = find_witness(event, verdict, cause);
        is_kept[i] =
            witness || (cause->estimate.is_beyond_drift && !needs_witness &&
                        !(event->is_creep && stepped_within(events, event, verdict, cause)));
        cause->estimate.is_beyond_drift = true;
        sum += is_kept[i] ? cause->estimate.delta : 0;
        if (witness)
            series->quantities.items[witness - series->quantities.items].is_cause = true;
    }
    verdict_keep_changes(verdict, is_kept);
    verdict->untested.len = 0;
    event->cause_count = verdict->changes.len;
    event->is_refactoring = may_be_refactoring && !event->cause_count;
    event->sum_of_causes = estimate_untested(verdict->total.before, verdict->total.before + sum);
}

static bool stands(const struct history_event *event)
{
    return event->cause_count || !event_is_of_functions(event);
}

// A weak signal can't tell creep from a step, but a stronger one may have.
static bool is_part_of_creep(const struct history_series *series, const history_event_list *events,
                             const struct history_event *step)
{
    if (step->is_creep || !is_vague(step))
        return false;
    struct quantity_change own = event_summary(series, step);
    VEC_EACH (creep, events) {
        struct quantity_change whole = event_summary(series, creep);
        if (creep->is_creep && stands(creep) && creep->earliest < step->latest &&
            step->earliest < creep->latest && whole.quantity == own.quantity &&
            whole.change.estimate.delta * own.change.estimate.delta > 0)
            return true;
    }
    return false;
}

// Steps that only functions showed add up in the total, and can pass for creep there.
static bool is_sum_of_steps(const history_event_list *events, const struct history_event *creep)
{
    if (!creep->is_creep || creep->cause_count)
        return false;
    double growth = 0; // as a logarithm
    VEC_EACH (step, events)
        if (!step->is_creep && !is_vague(step) && event_is_of_functions(step) &&
            step->cause_count && step->point > creep->earliest && step->point <= creep->latest)
            growth += log(step->sum_of_causes.after / step->sum_of_causes.before);
    VEC_EACH (found, &creep->changes) {
        const struct quantity *quantity = found->quantity;
        double own = log(found->change.estimate.after / found->change.estimate.before);
        bool is_time =
            quantity->kind == QUANTITY_TOTAL ||
            (quantity->kind == QUANTITY_RESOURCE && quantity->resource != RESOURCE_PEAK_MEMORY);
        if (quantity->kind != QUANTITY_FUNCTION && !(is_time && growth / own >= 0.5))
            return false;
    }
    return true;
}

// The same remarks on the recordings would come for every event, so only losses are passed on.
static struct error *compare_sides(const struct explainer *explainer,
                                   const struct event_sides *sides, bool is_normalized,
                                   struct comparison *comparison)
{
    struct compare_options options = {.alpha = explainer->alpha, .is_normalized = is_normalized};
    struct comparison_plan plan = {explainer->load, &options};
    CLEANUP(context_deinit) struct context part = context_fork(explainer->context);
    struct error *err = comparison_make(&plan, sides->sources, NULL, comparison, &part);
    VEC_EACH (warning, &part.warnings.list)
        if (warning->kind == WARNING_LOSS && !is_normalized)
            warnings_add(&explainer->context->warnings, WARNING_LOSS, "%s", warning->message);
    return err;
}

// A store that fails is an error. Runs that can't be compared only lack what a verdict would add.
static bool is_incomparable(const struct history_series *series, const struct comparison *failed)
{
    return failed->verdict.set || series->runs.items[0]->has_failed;
}

static struct error *explain(struct history_series *series, const history_event_list *events,
                             struct history_event *event, const struct explainer *explainer)
{
    size_t most = MAX(MIN_SIDE_RUNS, MIN(MAX_SIDE_RUNS, RUN_BUDGET / explainer->event_count));
    CLEANUP(event_sides_deinit) struct event_sides sides = {0};
    choose_sides(series, events, event, most, &sides);
    if (!count_pairs(&sides))
        return NULL;

    // Where the machine's noise hides a cause that the shares show, shares are compared.
    for (int is_normalized = 0;; is_normalized++) {
        CLEANUP(comparison_deinit) struct comparison comparison = {0};
        struct error *err = compare_sides(explainer, &sides, is_normalized, &comparison);
        if (err && is_incomparable(series, &comparison)) {
            warnings_add(&explainer->context->warnings, WARNING_DOUBT,
                         "can't name the causes at %.*s: %s",
                         STR_ARGS(series->points.items[event->point].commit), err->message);
            error_free(err);
            return NULL;
        }
        TRY(err);
        keep_causes(series, events, event, &comparison.verdict);
        if (stands(event))
            return explainer->consumer.consume(explainer->consumer.arg, series, event,
                                               &comparison.verdict);
        if (is_normalized || event->is_refactoring)
            return NULL;
    }
}

struct error *series_explain(struct history_series *series, history_event_list *events,
                             id_list *refactorings, const struct explainer *explainer)
{
    VEC_EACH (event, events)
        TRY(explain(series, events, event, explainer));
    AUTO_FREE bool *is_kept = NEW(bool, events->len);
    VEC_EACH (event, events)
        is_kept[event - events->items] = stands(event) &&
                                         !is_part_of_creep(series, events, event) &&
                                         !is_sum_of_steps(events, event);
    size_t kept = 0;
    VEC_EACH (event, events) {
        if (event->is_refactoring && !event->is_creep)
            VEC_PUSH(refactorings, event->point);
        if (is_kept[event - events->items])
            events->items[kept++] = *event;
        else
            history_event_deinit(event);
    }
    events->len = kept;
    return NULL;
}

struct error *series_find_length(struct history_series *series, const struct explainer *explainer)
{
    if (series->has_fixed_length || !series->is_current || !series->points.len)
        return NULL;
    uint32_t last = (uint32_t)series->points.len - 1;
    struct history_event newest = {.point = last, .earliest = last, .latest = last};
    CLEANUP(event_sides_deinit) struct event_sides sides = {0};
    choose_sides(series, &(history_event_list){0}, &newest, MIN_SIDE_RUNS, &sides);
    if (!count_pairs(&sides) || VEC_LAST(&series->runs)->summary.resources[RESOURCE_WALL] == 0)
        return NULL;
    CLEANUP(comparison_deinit) struct comparison comparison = {0};
    struct error *err = compare_sides(explainer, &sides, false, &comparison);
    if (err && !is_incomparable(series, &comparison))
        return err;
    series->has_fixed_length = !err && comparison.verdict.length != LENGTH_FREE;
    error_free(err);
    return NULL;
}
