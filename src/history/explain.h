// Names the causes of each event, by comparing the runs on either side of it.
//
// This is the comparison that `compare` makes, so it undoes refactorings too. Its sides were not
// recorded in turns, so the machine's drift can pass for a cause. A cause is therefore kept only if
// it is beyond drift, or if its function's own course shows it.
#pragma once

#include "history/events.h"
#include "load/comparison.h"

// A verdict is large, so it lasts only for this call, which may fill the event's causes and
// picture. It comes only for events that stand, and whose runs have samples.
struct event_consumer {
    struct error *(*consume)(void *arg, const struct history_series *series,
                             struct history_event *event, struct verdict *verdict);
    void *arg;
};

struct explainer {
    const struct load_options *load;
    double alpha;
    struct event_consumer consumer;
    size_t event_count; // of all series; the more there are, the fewer runs each gets
    struct context *context;
};

// An event that only functions' shares show needs a cause. Without one it is taken off the list,
// and if it was a refactoring its point is added to `refactorings`.
MUST_CHECK struct error *series_explain(struct history_series *series, history_event_list *events,
                                        id_list *refactorings, const struct explainer *explainer);

// A program that stops itself after a set time never steps, however slow it gets. This compares the
// newest commit with those before it, and marks the series if the verdict sees such a length.
MUST_CHECK struct error *series_find_length(struct history_series *series,
                                            const struct explainer *explainer);
