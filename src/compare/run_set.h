// The runs of both sides of a comparison.
//
// Think of a run set as a matrix, with a row for each run and a column for each distinct stack. All
// runs share one stack dictionary, so a column means the same stack in each. Most cells are zero,
// and there may be a thousand runs, so the matrix is never built. Each run is kept as a list of
// varints, a few bytes for each stack that it holds, and is unpacked when it is needed.
#pragma once

#include "base/buffer.h"
#include "profile/heap_metrics.h"
#include "profile/scores.h"
#include "query/normalize.h"
#include "query/vector.h"
#include "stats/two_sample.h"

enum resource { RESOURCE_WALL, RESOURCE_CPU, RESOURCE_PEAK_MEMORY, RESOURCE_COUNT };

// What a run's metadata says of it as a whole.
struct run_summary {
    double resources[RESOURCE_COUNT]; // nanoseconds or bytes; 0 if unknown
    bool has_queue_time;
    double queue_ns; // of the wall time, spent waiting for a CPU that other programs held
    bool is_interleaved;
    uint64_t experiment; // a hash of its name; 0 if the run is of none
    int64_t round;
    bool has_fixed_length; // a time limit ended it
    int64_t output_digest;
    bool is_duet;         // then its CPU time stands for its wall time, which counts others' turns
    double alpha_share;   // for a test that ends with its round; 0 for all of alpha
    bool has_unseen;      // see META_UNSEEN
    size_t variant_count; // of that experiment, or 0 if it had no more than two
    double
        heap_weights[HEAP_METRIC_COUNT]; // see META_SAMPLE_WEIGHT; 0 if it sampled no allocations
};

struct packed_run {
    struct buffer bytes;
    bool is_float;
    uint64_t divisor; // the greatest common one of its integer values
    struct run_summary summary;
    struct scores scores;
};

// A file that was named as a run, and doesn't count.
struct left_out_run {
    enum side side;
    char *name, *reason; // the second can follow "because"
};

struct run_set {
    struct stack_dict dict;
    char *metric, *unit; // of the first run with samples
    struct design design;
    VEC(struct packed_run) runs;
    compared_stack_list columns;
    id_list column_of_stack; // NO_ID for a stack that no run holds
    bool is_float;           // some run has floating-point values
    bool lacks_counts;       // some run doesn't say how many samples it has
    bool omits_kernel;       // samples there were dropped, since only some runs could take them
    VEC(struct left_out_run) left_out;
    bool is_per_work;    // its runs were scaled to the same work; see work.h
    bool omits_queueing; // stacks that wait for a CPU are not to be counted
    double sample_count;
    double sampled_sum;       // of the values that have samples, unlike [unsampled] and [kernel]
    uint64_t divisor;         // the greatest common one of all integer values
    struct line_split *lines; // by side; NULL unless they were asked for. See line_split.h
};

struct cell {
    uint32_t column;
    double value; // above zero
};
typedef VEC(struct cell) cell_list;

void run_set_init(struct run_set *set);
void run_set_deinit(struct run_set *set);

// Frees the lines, which are large, before the rest.
void run_set_drop_lines(struct run_set *set);

struct run_summary run_summarize(const struct profile *profile);

// Whether every run has sampled its allocations.
bool run_set_has_heap(const struct run_set *set);

// Which of their metrics the set holds, or HEAP_METRIC_COUNT. A run may well have none of it.
enum heap_metric run_set_heap_metric(const struct run_set *set);

// Says so of a set that may have no value to tell by.
void run_set_name_heap_metric(struct run_set *set, enum heap_metric metric);

// Adds a run, given as a vector of the set's dictionary and unit. All base runs must come first. A
// negative value is an error.
MUST_CHECK struct error *run_set_add(struct run_set *set, enum side side,
                                     const struct vector *vector, struct run_summary summary);

// Multiplies a run's values by a factor for each column.
void run_set_scale(struct run_set *set, size_t run, const double *factors);

// Copies the texts.
void run_set_note_left_out(struct run_set *set, enum side side, const char *name,
                           const char *reason);

// Replaces the contents of `cells`. A column can come more than once after run_set_normalize.
void run_set_unpack(const struct run_set *set, size_t run, cell_list *cells);
void cell_list_deinit(cell_list *cells);

// What a narrowed set has put aside.
struct run_set_whole {
    struct design design;
    struct packed_run *runs;
    struct compared_stack *columns;
};

// Makes the set hold only the runs that are `chosen`, without pairs, until run_set_restore. No runs
// or columns may be added meanwhile.
struct run_set_whole run_set_narrow(struct run_set *set, const bool *chosen);
void run_set_restore(struct run_set *set, struct run_set_whole whole);

// Narrows the set for good.
void run_set_keep(struct run_set *set, const bool *chosen);

// Applies stacks_normalize to the columns, and merges those that then have the same stack.
void run_set_normalize(struct run_set *set, struct warnings *warnings);

// Fills a zeroed vector with the mean of one side's runs. It has an entry for each column, in
// order.
MUST_CHECK struct error *run_set_mean(const struct run_set *set, enum side side,
                                      struct vector *mean);

struct column_survey {
    uint32_t runs[SIDE_COUNT]; // that hold the column
    double least, most;        // among those runs
};

// Returns an array by column, for the caller to free.
struct column_survey *run_set_survey(const struct run_set *set);
