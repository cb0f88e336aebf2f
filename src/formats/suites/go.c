// go test -bench, whose format is in golang.org/design/14313-benchmark-format:
//
//     pkg: example.org/json
//     BenchmarkParse/small-8    1000000    1052 ns/op    48 B/op    2 allocs/op
//
// Every amount for one operation is a measure. Rates such as MB/s only restate the time.

#include "formats/suites/suite.h"

static bool names_package(struct str line, struct str *package)
{
    if (!str_starts_with(line, "pkg: "))
        return false;
    *package = str_trim(str_skip(line, strlen("pkg: ")));
    return true;
}

static bool has_several_packages(struct str text)
{
    for (struct str first = {0}, package; text.len;) {
        if (!names_package(str_take_until(&text, '\n'), &package))
            continue;
        if (first.len && !str_equal(first, package))
            return true;
        first = package;
    }
    return false;
}

// Returns whether `rest` is a count of iterations with its results.
static bool read_results(struct str package, struct str name, struct str rest,
                         struct scores *scores)
{
    int64_t iterations;
    if (!str_find(rest, "/op") || !number_parse_int(str_take_word(&rest), &iterations))
        return false;
    for (double value; number_parse_float(str_take_word(&rest), &value);) {
        struct str unit = str_take_word(&rest);
        if (!str_ends_with(unit, "/op"))
            continue;
        CLEANUP(buffer_deinit) struct buffer full = {0};
        if (package.len)
            buffer_printf(&full, "%.*s.", STR_ARGS(package));
        buffer_add(&full, name);
        if (!str_is(unit, "ns/op"))
            buffer_printf(&full, " %.*s", STR_ARGS(unit));
        struct measure_kind kind = benchmark_time(buffer_str(&full), name_before_any(name, "/-"));
        if (!str_is(unit, "ns/op"))
            kind.unit = str_is(unit, "B/op") ? STR(UNIT_BYTES) : STR(UNIT_COUNT);
        scores_add(scores, kind, value);
    }
    return true;
}

static void read_text(struct str text, struct scores *scores)
{
    bool needs_package = has_several_packages(text);
    // What a benchmark prints comes between its name and its results.
    struct str package = {0}, name = {0};
    while (text.len) {
        struct str line = str_take_until(&text, '\n');
        if (needs_package && names_package(line, &package))
            continue;
        if (str_starts_with(line, "Benchmark"))
            name = str_take_word(&line);
        if (name.len && read_results(package, name, line, scores))
            name.len = 0;
    }
}

const struct suite suite_go = {"/op", read_text};
