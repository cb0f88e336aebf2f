// pytest-benchmark, as its table.py prints, and its --benchmark-json and --benchmark-save files:
//
//     Name (time in us)         Min               Mean          Rounds
//     ----------------------------------------------------------------
//     test_parse[a b]       12.1000 (1.0)   1,013.2000 (1.0)       812
//     ----------------------------------------------------------------
//
// The user chooses the columns, so the measure is the mean, or else the median or the minimum.

#include "formats/suites/suite.h"

#define MARK "Name (time in "

struct columns {
    double unit_ns; // 0 outside a table
    size_t count, chosen;
};

static struct measure_kind kind_of(struct str name)
{
    return benchmark_time(name, name_before_any(name, "["));
}

static struct columns read_heading(struct str rest)
{
    static const char *const preferred[] = {"Min", "Median", "Mean"};
    struct columns columns = {unit_in_nanoseconds(str_take_until(&rest, ')'))};
    size_t best = 0;
    for (struct str word; (word = str_take_word(&rest)).len; columns.count += *word.ptr != '(')
        for (size_t i = best; i < COUNT_OF(preferred); i++)
            if (str_is(word, preferred[i])) {
                best = i + 1;
                columns.chosen = columns.count;
            }
    return best ? columns : (struct columns){0};
}

// A name can hold spaces, so the fields are taken from the end. A ratio in brackets may follow
// each.
static void read_row(struct str row, struct columns columns, struct scores *scores)
{
    CLEANUP(buffer_deinit) struct buffer digits = {0};
    for (size_t column = columns.count; column-- && row.len;) {
        struct str field = str_take_last_word(&row);
        if (str_starts_with(field, "("))
            field = str_take_last_word(&row);
        while (column == columns.chosen && field.len)
            buffer_add(&digits, str_take_until(&field, ','));
    }
    double time;
    if (number_parse_float(buffer_str(&digits), &time))
        scores_add(scores, kind_of(str_trim(row)), time * columns.unit_ns);
}

static void read_text(struct str text, struct scores *scores)
{
    for (struct columns columns = {0}; text.len;) {
        struct str line = str_take_until(&text, '\n');
        if (str_starts_with(line, MARK)) {
            columns = read_heading(str_skip(line, strlen(MARK)));
            str_take_until(&text, '\n');
        } else if (str_starts_with(line, "---")) {
            columns.unit_ns = 0;
        } else if (columns.unit_ns > 0) {
            read_row(line, columns, scores);
        }
    }
}

static void read_benchmark(struct json_reader *json, struct scores *scores)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    CLEANUP(buffer_deinit) struct buffer full_name = {0};
    CLEANUP(value_series_deinit) value_series rounds = {0};
    double mean = NAN;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "name") || str_is(key, "fullname"))
            json_read_into(json, str_is(key, "name") ? &name : &full_name);
        else if (str_is(key, "stats"))
            JSON_EACH_KEY (json, statistic) {
                if (str_is(statistic, "mean"))
                    mean = json_read_float(json);
                else if (str_is(statistic, "data"))
                    json_read_series(json, &rounds);
            }
    }
    if (!rounds.len)
        VEC_PUSH(&rounds, mean);
    // Tests in two files can share a name.
    struct measure_kind kind = kind_of(buffer_str(&name));
    if (scores_find(scores, kind.name))
        kind.name = buffer_str(&full_name);
    scores_add_batches(scores, kind, &rounds, 1e9);
}

static void read_json(struct json_reader *json, struct scores *scores)
{
    JSON_EACH_KEY (json, key)
        if (str_is(key, "benchmarks"))
            JSON_EACH_ITEM (json)
                read_benchmark(json, scores);
}

const struct suite suite_pytest = {MARK, read_text, "benchmarks[].fullname", read_json};
