// Reads the results of benchmark suites: what they print, and the JSON that they save.
//
// A suite is one file here, and one row in the table in suite.c. Its printed results stand among
// whatever else a run prints, so a reader takes the lines that fit and passes over the rest. Times
// become nanoseconds for one iteration.
#pragma once

#include "formats/format.h"
#include "profile/scores.h"
#include "json/reader.h"

struct suite {
    // Gets text without colours. It is only called if that holds `mark`. Both may be NULL.
    const char *mark;
    void (*read_text)(struct str text, struct scores *scores);
    // A path of keys, as in json/sniff.h, that only its JSON has. Both may be NULL.
    const char *json_path;
    void (*read_json)(struct json_reader *json, struct scores *scores);
};

// Gives a profile that has scores and no samples.
extern const struct format format_benchmarks;

// Adds the results of any suites in a run's output.
void suites_read_output(struct str output, struct scores *scores);

// Returns NULL if the path identifies none.
const struct suite *suite_of_json_path(struct str path);

// For the readers.

static inline struct measure_kind benchmark_time(struct str name, struct str function)
{
    return (struct measure_kind){name, STR(UNIT_NANOSECONDS), function, .is_benchmark = true};
}

// What comes before the first of the `stops`.
struct str name_before_any(struct str name, const char *stops);

// Takes a number and its unit, such as "1.5 ms", from the start of `rest`.
bool take_time(struct str *rest, double *time_ns);

// Replaces the buffer's content with the string that comes next.
void json_read_into(struct json_reader *json, struct buffer *text);

typedef VEC(double) value_series;
void value_series_deinit(value_series *series);

// Adds the numbers of the array that comes next.
void json_read_series(struct json_reader *json, value_series *series);

// Iterations that follow each other are far from independent, so this adds them as at most ten
// repeats: the means of consecutive batches, times `factor`.
void scores_add_batches(struct scores *scores, struct measure_kind kind, const value_series *series,
                        double factor);
