// A gauge reads one cost from the runs of any comparison, so that other versions can be judged by
// what one verdict found.
//
// The *symptom* is what got worse: a measure, time or memory. Its *cause* is the time of the
// functions that the verdict names. Set against the rest of the same run, that is free of the
// machine's speed, and so far less noisy.
#pragma once

#include "compare/verdict.h"
#include "stats/bisection.h"

// A zeroed struct is safe to deinit.
struct gauge {
    enum {
        GAUGE_OF_RESOURCE,
        GAUGE_OF_TOTAL,
        GAUGE_OF_MEASURE,
        GAUGE_OF_CAUSE,
        GAUGE_OF_HEAP
    } kind;
    enum resource resource;
    struct intern_table names; // of the measure, or of the functions
    bool is_inclusive;         // counts what the functions call
    double rest; // if above 0, each run is scaled so that its other stacks sum to this
    enum heap_metric heap_metric;
};

// Each fills a zeroed gauge, or returns false. With a gate, only what fails that is a symptom.
bool gauge_find_symptom(struct gauge *gauge, const struct verdict *verdict);
bool gauge_find_cause(struct gauge *gauge, const struct verdict *verdict);
void gauge_deinit(struct gauge *gauge);

// A cause that was renamed twice has a name in between that neither end knows. Unless the gauge
// learns it from the verdicts on the way, the last renaming looks like the rise.
void gauge_learn_names(struct gauge *gauge, const struct verdict *verdict);

// Adds a difference for each pair of runs, or none if they lack the gauge's measure.
void gauge_read(const struct gauge *gauge, const struct verdict *verdict,
                difference_list *differences);

// The rise that it reads, in standard errors.
double gauge_clarity(const struct gauge *gauge, const struct verdict *verdict);

// Whether the verdict has that symptom too.
bool gauge_shows_in(const struct gauge *symptom, const struct verdict *verdict);
