// Arranges stored runs into a *series* for each benchmark, with a *point* for each commit.
//
// A series has several *quantities* that are followed over time: the total, wall time, peak memory,
// each measure, and the shares of the heavy functions (history/functions.h).
#pragma once

#include "stats/steps.h"
#include "store/store.h"

// Runs that differ in the first tag are of different machines, whatever their metadata says. So are
// those that differ in the second, unless hosts come and go too fast to have a history.
#define TAG_MACHINE "machine"
#define TAG_HOST "host"

enum quantity_kind { QUANTITY_TOTAL, QUANTITY_RESOURCE, QUANTITY_MEASURE, QUANTITY_FUNCTION };

struct quantity {
    enum quantity_kind kind;
    struct measure_kind about; // its name, unit and direction, for every kind
    enum resource resource;    // if it is one
    bool is_inclusive;         // a function with what it calls
    bool is_cause;             // a function that was blamed for a change

    double *values;    // by run; NaN where a run has none
    double resolution; // see struct timed_values
    double least_step; // as an amount; 0 for the usual share of its level

    // What history/history.h found.
    struct course course;
    double *levels; // by point, as the newest machine would have had them; NaN where there is none
};

struct history_point {
    struct str commit, subject;
    int64_t date_ns;
    uint32_t first_run, run_count;
};

struct history_machine {
    struct str name; // may be empty
    uint32_t first_point;
};

// It borrows from the listing.
struct history_series {
    struct str benchmark; // empty for the runs that lack the tag
    VEC(struct history_point) points;
    VEC(const struct stored_run *) runs; // by point, and then by machine
    VEC(struct curve_place) places;      // by run
    VEC(struct history_machine) machines;
    VEC(struct quantity) quantities; // in the order of their kinds

    bool has_fixed_length;    // so its time says nothing of its speed
    bool is_current;          // it was run at the newest commit of all
    bool failed_at_newest;    // but none of those runs counts
    struct str newest_commit; // of all series
};

typedef VEC(struct history_series) series_list;

// Fills an empty list, in the order of the benchmarks' names, with all quantities but functions.
// CPU time mostly repeats the total, so it is followed only where that is missing, or on request.
MUST_CHECK struct error *series_list_arrange(series_list *all, const struct stored_runs *runs,
                                             bool follows_cpu, struct warnings *warnings);
void series_list_deinit(series_list *all);

// Adds a quantity without any values, and returns it.
struct quantity *series_add_quantity(struct history_series *series, enum quantity_kind kind,
                                     struct measure_kind about);

// Returns NULL if the runs have no samples, or if their total is not followed.
const struct quantity *series_total(const struct history_series *series);
