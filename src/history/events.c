#include "history/events.h"

#include <math.h>

#include "base/pipeline.h"
#include "compare/counts.h"

// Of alpha, if there are any. The other quantities share the rest equally.
static const double FUNCTIONS_SHARE = 0.5;

// With a hundred functions, each one's part is tiny. But few of them are noisy enough to move by
// MIN_SHARE, so each gets this share of alpha for a change that is also large against single runs.
// Tuned on the `steps` suite of bench/.
static const double TENTATIVE_SHARE = 0.2;

struct searcher {
    struct history_series *series;
    double function_alpha, tentative_alpha, other_alpha;
};

static enum scale choose_scale(const struct quantity *quantity, size_t runs)
{
    if (quantity->kind == QUANTITY_FUNCTION)
        return SCALE_ROOT;
    for (size_t run = 0; run < runs; run++)
        if (quantity->values[run] <= 0)
            return SCALE_LINEAR;
    return SCALE_LOG;
}

static struct error *search_quantity(void *arg, struct pipeline_job job)
{
    const struct searcher *searcher = arg;
    const struct history_series *series = searcher->series;
    struct quantity *quantity = &series->quantities.items[job.number];
    bool is_function = quantity->kind == QUANTITY_FUNCTION;
    struct step_search search = {
        .runs = {series->runs.len, series->places.items, quantity->values, series->machines.len,
                 choose_scale(quantity, series->runs.len), quantity->resolution},
        .alpha = is_function ? fmax(searcher->function_alpha, searcher->tentative_alpha)
                             : searcher->other_alpha,
        .least_amount = quantity->least_step,
        .least_share = is_function ? 0 : MIN_SHARE,
    };
    quantity->levels = NEW(double, series->points.len);
    for (size_t point = 0; point < series->points.len; point++)
        quantity->levels[point] = NAN;
    course_find(&quantity->course, &search, quantity->levels);
    return NULL;
}

static struct searcher share_alpha(struct history_series *series, double alpha)
{
    double functions = 0, others = 0;
    VEC_EACH (quantity, &series->quantities)
        *(quantity->kind == QUANTITY_FUNCTION ? &functions : &others) += 1;
    double share = functions > 0 ? FUNCTIONS_SHARE : 0;
    return (struct searcher){series, alpha * share / fmax(functions, 1), alpha * TENTATIVE_SHARE,
                             alpha * (1 - share) / fmax(others, 1)};
}

static struct quantity_change change_of(const struct searcher *searcher,
                                        const struct quantity *quantity, struct level_change change)
{
    return (struct quantity_change){quantity, change,
                                    quantity->kind == QUANTITY_FUNCTION &&
                                        change.least_alpha > searcher->function_alpha};
}

// ---- Joining changes into events.

typedef VEC(struct quantity_change) quantity_change_list;

static int by_quantity(const void *a, const void *b)
{
    const struct quantity_change *first = a, *second = b;
    return COMPARE(first->quantity, second->quantity)
               ?: COMPARE(first->change.point, second->change.point);
}

static int by_strength(const void *a, const void *b)
{
    const struct quantity_change *first = a, *second = b;
    return COMPARE(first->change.estimate.p, second->change.estimate.p) ?: by_quantity(a, b);
}

// A share is blurred by the changes of all other functions, so those come last.
static int by_trust(const void *a, const void *b)
{
    const struct quantity_change *first = a, *second = b;
    return COMPARE(first->quantity->kind == QUANTITY_FUNCTION,
                   second->quantity->kind == QUANTITY_FUNCTION)
               ?: by_strength(a, b);
}

static int by_sharpness(const void *a, const void *b)
{
    const struct level_change *first = &((const struct quantity_change *)a)->change;
    const struct level_change *second = &((const struct quantity_change *)b)->change;
    return COMPARE(first->latest - first->earliest, second->latest - second->earliest)
               ?: by_strength(a, b);
}

// How far a change is from an event that it could be part of, or else NO_ID. The range of a step's
// place is itself an estimate, so an unsure one may miss by a point.
static uint32_t distance_to(const struct history_event *event, const struct quantity_change *found)
{
    const struct level_change *change = &found->change;
    if (event->is_creep)
        return change->earliest < event->latest && event->earliest < change->latest ? 0 : NO_ID;
    uint32_t slack = change->earliest < change->latest;
    if (event->point + slack < change->earliest || event->point > change->latest + slack)
        return NO_ID;
    VEC_EACH (other, &event->changes)
        if (other->quantity == found->quantity)
            return NO_ID;
    return MAX(event->point, change->point) - MIN(event->point, change->point);
}

// The first change of each event decides its place. Frees the list.
static void join_changes(quantity_change_list *changes, bool is_creep, history_event_list *events)
{
    if (changes->len)
        qsort(changes->items, changes->len, sizeof *changes->items,
              is_creep ? by_trust : by_sharpness);
    size_t first = events->len;
    VEC_EACH (found, changes) {
        size_t nearest = events->len;
        uint32_t least = NO_ID;
        for (size_t i = first; i < events->len; i++) {
            uint32_t distance = distance_to(&events->items[i], found);
            nearest = distance < least ? i : nearest;
            least = MIN(least, distance);
        }
        if (nearest == events->len)
            VEC_PUSH(events,
                     {is_creep, found->change.point, found->change.earliest, found->change.latest});
        VEC_PUSH(&events->items[nearest].changes, *found);
    }
    VEC_FREE(changes);
}

static int by_time(const void *a, const void *b)
{
    const struct history_event *first = a, *second = b;
    return COMPARE(first->is_creep, second->is_creep) ?: COMPARE(first->point, second->point);
}

struct error *series_find_events(struct history_series *series, double alpha, unsigned threads,
                                 history_event_list *events)
{
    struct searcher searcher = share_alpha(series, alpha);
    struct pipeline pipeline = {&searcher, .job_count = series->quantities.len,
                                .work = search_quantity};
    TRY(pipeline_run(&pipeline, threads));
    quantity_change_list steps = {0}, creep = {0};
    VEC_EACH (quantity, &series->quantities) {
        VEC_EACH (step, &quantity->course.steps)
            VEC_PUSH(&steps, change_of(&searcher, quantity, *step));
        if (quantity->course.has_creep)
            VEC_PUSH(&creep, change_of(&searcher, quantity, quantity->course.creep));
    }
    join_changes(&steps, false, events);
    join_changes(&creep, true, events);
    VEC_EACH (event, events)
        qsort(event->changes.items, event->changes.len, sizeof *event->changes.items, by_quantity);
    if (events->len)
        qsort(events->items, events->len, sizeof *events->items, by_time);
    return NULL;
}

struct quantity_change event_summary(const struct history_series *series,
                                     const struct history_event *event)
{
    if (!event_is_of_functions(event))
        return event->changes.items[0];
    return (struct quantity_change){
        series_total(series), {event->point, event->earliest, event->latest, event->sum_of_causes}};
}

void history_event_deinit(struct history_event *event)
{
    VEC_FREE(&event->changes);
    buffer_deinit(&event->causes);
    buffer_deinit(&event->picture);
}

void history_event_list_deinit(history_event_list *events)
{
    VEC_EACH (event, events)
        history_event_deinit(event);
    VEC_FREE(events);
}
