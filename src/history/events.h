// Finds the *events* of a series: the commits where it stepped, and the stretches where it crept.
//
// Each quantity is searched by itself (stats/steps.h). One commit usually moves several, so their
// changes are joined into one event wherever their places agree.
#pragma once

#include "history/series.h"

struct quantity_change {
    const struct quantity *quantity;
    struct level_change change;
    bool is_tentative; // it counts only if this function stands out in a comparison too
};

struct history_event {
    bool is_creep;
    uint32_t point, earliest, latest;    // as in struct level_change
    VEC(struct quantity_change) changes; // in the order of the series' quantities

    // What history/explain.h adds.
    size_t cause_count;
    struct estimate sum_of_causes; // against the total before them; it has no interval
    bool is_refactoring;           // work only moved
    struct buffer causes, picture; // as the caller rendered them
};

typedef VEC(struct history_event) history_event_list;

// Fills the course and the levels of each quantity, and an empty list with the steps in order, and
// then the creep. `alpha` is the chance of any event in a flat series.
MUST_CHECK struct error *series_find_events(struct history_series *series, double alpha,
                                            unsigned threads, history_event_list *events);
void history_event_deinit(struct history_event *event);
void history_event_list_deinit(history_event_list *events);

// Whether only functions' shares show it.
static inline bool event_is_of_functions(const struct history_event *event)
{
    return event->changes.items[0].quantity->kind == QUANTITY_FUNCTION;
}

// What sums the event up: the change of its first quantity, or else what its causes add to the
// total.
struct quantity_change event_summary(const struct history_series *series,
                                     const struct history_event *event);

static inline bool quantity_change_is_worse(const struct quantity_change *change)
{
    return (change->change.estimate.delta > 0) != change->quantity->about.is_higher_better;
}
