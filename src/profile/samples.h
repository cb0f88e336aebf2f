// A profile's samples, stored as columns: stack, label set, time, and a value for each metric.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/str.h"
#include "base/vec.h"

struct profile;

// Readers convert to these where they can. Any other unit is the input's own word.
#define UNIT_COUNT "count"
#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"

#define METRIC_SAMPLES "samples"

#define NO_TIME INT64_MIN

struct metric {
    uint32_t name, unit; // strings
    uint32_t counter;    // the metric that counts this one's samples, or NO_ID
    bool is_float;
    bool has_overflowed;
    union value magnitude;   // the sum of absolute values
    VEC(union value) values; // by row; rows past its end are 0
};

struct sample_table {
    id_list stacks, label_sets;  // by row
    VEC(int64_t) times_ns;       // by row, if the profile keeps events; NO_TIME where there is none
    struct lazy_index row_index; // of rows by stack and label set, if it sums them
    VEC(struct metric) metrics;
    uint32_t default_metric;
    uint32_t before_metric; // what a differential profile compares the default with, or else NO_ID
    uint64_t value_count;   // that were added, zeros included
    bool is_too_sparse;     // to hold as columns, so values are no longer added; see
                            // profile_check_values

    int64_t start_ns;          // set by the reader, or else the time of the first event
    int64_t first_ns, last_ns; // the earliest and latest event that was kept
    uint64_t event_count;      // samples kept that had a time
    uint64_t out_of_range;     // events that the time range left out
    bool dropped_untimed;      // whether it left out a sample for having no time
};

void sample_table_init(struct sample_table *table);
void sample_table_deinit(struct sample_table *table);

// Returns the new metric's id. A metric may be added after samples were.
uint32_t profile_add_metric(struct profile *profile, struct str name, struct str unit);

// Gives a profile without metrics the two of a differential one: "before" and "after".
void profile_make_differential(struct profile *profile);

// For the formats that store a profile's metrics but have no place for `before_metric`. It is set
// if the first two metrics and the default are just as profile_make_differential leaves them.
void profile_restore_differential(struct profile *profile);

// Turns a metric's values into real numbers.
void profile_make_metric_float(struct profile *profile, uint32_t metric);

// Returns the row to which the sample's values are to be added, or NO_ID if its time is outside
// the range that the profile needs. `time_ns` may be NO_TIME.
uint32_t profile_add_sample(struct profile *profile, uint32_t stack, uint32_t labels,
                            int64_t time_ns);

// For a sample without a time whose place in the order doesn't matter: it shares its row with like
// ones even if the profile keeps events.
uint32_t profile_add_summed_sample(struct profile *profile, uint32_t stack, uint32_t labels);

// The same for a reader: a time range leaves such a sample out, and then this returns NO_ID.
uint32_t profile_add_untimed_sample(struct profile *profile, uint32_t stack, uint32_t labels);

// If profile_ignores_times, a reader may sum events itself, and then only says here that it had
// them.
void profile_count_events(struct profile *profile, uint64_t count, int64_t first_ns,
                          int64_t last_ns);
bool profile_ignores_times(const struct profile *profile);

// Says that a sample will be added soon, so that the wait for memory can overlap other work.
void profile_expect_sample(const struct profile *profile, uint32_t stack, uint32_t labels);

// These ignore a `row` of NO_ID. A real number makes its metric real.
void profile_add_integer(struct profile *profile, uint32_t row, uint32_t metric, int64_t amount);
void profile_add_float(struct profile *profile, uint32_t row, uint32_t metric, double amount);
void profile_add_number(struct profile *profile, uint32_t row, uint32_t metric,
                        double amount); // either

// Forgets the rows and the series' readings, once they are stored elsewhere. All else stays.
void profile_drop_samples(struct profile *profile);

// Fills `rows` with every row, in order of time. Those without a time come first, and ties keep
// their order.
void profile_rows_by_time(const struct profile *profile, id_list *rows);

static inline int64_t samples_time(const struct sample_table *table, size_t row)
{
    return table->times_ns.len ? table->times_ns.items[row] : NO_TIME;
}

// Fails if a metric's values add up to more than can be held, or so many metrics have values in so
// few rows that their columns pass the limit. Otherwise no sum of values overflows.
MUST_CHECK struct error *profile_check_values(const struct profile *profile);

static inline union value metric_value(const struct metric *metric, size_t row)
{
    return row < metric->values.len ? metric->values.items[row] : (union value){0};
}

// Finds a metric by its exact name, or else the first that is also called `name`; NO_ID if none.
uint32_t profile_find_metric(const struct profile *profile, struct str name);

// What a metric is also called: a perf event without its modifiers, and "cpu" for the clocks.
struct str metric_common_name(struct str name);
