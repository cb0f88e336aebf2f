// Google Benchmark, as its console_reporter.cc and json_reporter.cc write:
//
//     Benchmark           Time             CPU   Iterations
//     BM_parse/64      1052 ns         1049 ns       665432 bytes_per_second=58M/s
//
// The measure is the real time, since the CPU time misses waiting and other threads. The mean of
// repetitions is used only where they aren't reported themselves.

#include "formats/suites/suite.h"

static void add_result(struct scores *scores, struct str name, double time_ns)
{
    scores_add(scores, benchmark_time(name, name_before_any(name, "/<")), time_ns);
}

static void add_aggregate(struct scores *scores, struct str name, double time_ns)
{
    if (!str_ends_with(name, "_mean"))
        return;
    name = str_drop_last(name, strlen("_mean"));
    if (!scores_find(scores, name))
        add_result(scores, name, time_ns);
}

// A benchmark's own name may end like an aggregate's. But where an aggregate has its iterations,
// it has the number of repetitions, and "_mean" is always followed by "_median".
static bool is_aggregate(struct str name, struct str next_line, struct str *repeated)
{
    static const char *const endings[] = {"_median", "_stddev", "_cv"};
    if (str_ends_with(name, "_mean")) {
        struct str stem = str_drop_last(name, strlen("_mean"));
        if (str_common_prefix(stem, next_line) < stem.len ||
            !str_starts_with(str_skip(next_line, stem.len), "_median "))
            return false;
        *repeated = stem;
        return true;
    }
    if (!repeated->len || str_common_prefix(*repeated, name) < repeated->len)
        return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (str_is(str_skip(name, repeated->len), endings[i]))
            return true;
    return false;
}

// The name of a template's benchmark can hold spaces, so it ends where two times start.
static bool split_row(struct str line, struct str *name, double *time_ns)
{
    struct str rest = line;
    while (str_take_word(&rest).len) {
        struct str fields = rest;
        double cpu_ns;
        int64_t iterations;
        if (take_time(&fields, time_ns) && take_time(&fields, &cpu_ns) &&
            number_parse_int(str_take_word(&fields), &iterations)) {
            *name = str_trim(str_between(line.ptr, rest.ptr));
            return true;
        }
    }
    return false;
}

static bool is_heading(struct str line)
{
    return str_is(str_take_word(&line), "Benchmark") && str_is(str_take_word(&line), "Time") &&
           str_is(str_take_word(&line), "CPU");
}

static void read_text(struct str text, struct scores *scores)
{
    while (text.len && !is_heading(str_take_until(&text, '\n')))
        continue;
    for (struct str repeated = {0}, name; text.len;) {
        double time_ns;
        if (!split_row(str_take_until(&text, '\n'), &name, &time_ns))
            continue;
        if (is_aggregate(name, text, &repeated))
            add_aggregate(scores, name, time_ns);
        else
            add_result(scores, name, time_ns);
    }
}

static void read_benchmark(struct json_reader *json, struct scores *scores)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    double time = NAN, unit_ns = 1;
    bool is_summary = false, has_failed = false;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "name"))
            json_read_into(json, &name);
        else if (str_is(key, "run_type"))
            is_summary = str_is(json_read_string(json), "aggregate");
        else if (str_is(key, "real_time"))
            time = json_read_float(json);
        else if (str_is(key, "time_unit"))
            unit_ns = unit_in_nanoseconds(json_read_string(json));
        else if (str_is(key, "error_occurred") || str_is(key, "skipped"))
            has_failed |= json_read_bool(json);
    }
    if (unit_ns == 0)
        json_fail(json, "the time_unit is unknown");
    if (!has_failed && !json->failed)
        (is_summary ? add_aggregate : add_result)(scores, buffer_str(&name), time * unit_ns);
}

static void read_json(struct json_reader *json, struct scores *scores)
{
    JSON_EACH_KEY (json, key)
        if (str_is(key, "benchmarks"))
            JSON_EACH_ITEM (json)
                read_benchmark(json, scores);
}

const struct suite suite_google = {" Iterations", read_text, "benchmarks[].real_time", read_json};
