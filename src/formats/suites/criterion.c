// Criterion.rs, as its report.rs prints. The middle time is the estimate, and a long name gets a
// line of its own:
//
//     fib 20                  time:   [26.029 µs 26.251 µs 26.505 µs]
//
// Its result file is sample.json, which has one benchmark and not its name. A benchmark is a
// closure, so no function is named after it.

#include "formats/suites/suite.h"

#define MARK "time:   ["

static void read_text(struct str text, struct scores *scores)
{
    for (struct str previous = {0}, line; text.len; previous = line) {
        line = str_take_until(&text, '\n');
        const char *mark = str_find(line, MARK);
        if (!mark)
            continue;
        struct str name = str_trim(str_between(line.ptr, mark));
        struct str times = str_between(mark + strlen(MARK), str_end(line));
        double low_ns, time_ns;
        if (take_time(&times, &low_ns) && take_time(&times, &time_ns))
            scores_add(scores, benchmark_time(name.len ? name : str_trim(previous), STR("")),
                       time_ns);
    }
}

static void read_json(struct json_reader *json, struct scores *scores)
{
    CLEANUP(value_series_deinit) value_series iterations = {0};
    CLEANUP(value_series_deinit) value_series times_ns = {0};
    JSON_EACH_KEY (json, key)
        if (str_is(key, "iters") || str_is(key, "times"))
            json_read_series(json, str_is(key, "iters") ? &iterations : &times_ns);
    if (iterations.len != times_ns.len) {
        json_fail(json, "iters and times differ in length");
        return;
    }
    for (size_t i = 0; i < times_ns.len; i++)
        times_ns.items[i] /= iterations.items[i];
    scores_add_batches(scores, benchmark_time(STR("time"), STR("")), &times_ns, 1);
}

const struct suite suite_criterion = {MARK, read_text, "sampling_mode", read_json};
