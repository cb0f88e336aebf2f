// JMH, as its TextResultFormat and JSONResultFormat write:
//
//     Benchmark      (size)   Mode  Cnt     Score    Error  Units
//     Codec.parse        64  thrpt    5  1052.310 ± 12.020  ops/ms
//
// That measure is named "Codec.parse size=64 thrpt". Cnt and Error may be blank, and the locale
// chooses the decimal mark. Secondary results, whose names hold a colon, are passed over.

#include "formats/suites/suite.h"
#include "text/utf8.h"

// Completes the name with the mode, since a benchmark can run in several.
static bool describe(struct buffer *name, struct str mode, struct str unit,
                     struct measure_kind *kind, double *factor)
{
    buffer_printf(name, " %.*s", STR_ARGS(mode));
    struct str method = name_before_any(buffer_str(name), " ");
    const char *dot = str_find_last_char(method, '.');
    *kind = benchmark_time(buffer_str(name), dot ? str_between(dot + 1, str_end(method)) : method);
    struct str numerator = str_take_until(&unit, '/');
    kind->is_higher_better = str_is(numerator, "ops");
    double unit_ns = unit_in_nanoseconds(kind->is_higher_better ? unit : numerator);
    if (unit_ns == 0)
        return false;
    if (kind->is_higher_better)
        kind->unit = STR(UNIT_OPERATIONS_A_SECOND);
    *factor = kind->is_higher_better ? 1e9 / unit_ns : unit_ns;
    return true;
}

static bool is_mode(struct str word)
{
    return str_list_has(STR("thrpt,avgt,sample,ss"), word);
}

// A score always has decimals, unlike the count before it. One that is too small for them is
// printed as a power of ten, which is of no use.
static bool take_score(struct str *rest, double *score)
{
    struct str word = str_take_word(rest);
    int64_t count;
    CLEANUP(buffer_deinit) struct buffer number = {0};
    buffer_add(&number, number_parse_int(word, &count) ? str_take_word(rest) : word);
    buffer_replace(&number, 0, ',', '.');
    return number_parse_float(buffer_str(&number), score);
}

// A parameter's value can hold spaces, but it ends in the column where its heading does. Returns
// the rest of the row.
static struct str take_parameters(struct str heading, struct str row, struct buffer *name)
{
    struct str rest = row, headings = heading;
    buffer_add(name, str_take_word(&rest));
    str_take_word(&headings);
    for (struct str key; (key = str_take_word(&headings)).len > 1 && *key.ptr == '(';) {
        const char *end = str_end(utf8_first(row, (size_t)(str_end(key) - heading.ptr)));
        struct str value = str_trim(str_between(MIN(rest.ptr, end), end));
        rest = str_between(end, str_end(row));
        if (!str_is(value, "N/A"))
            buffer_printf(name, " %.*s=%.*s", (int)key.len - 2, key.ptr + 1, STR_ARGS(value));
    }
    return rest;
}

static void read_row(struct str row, struct str heading, struct scores *scores)
{
    if (str_find_char(name_before_any(row, " "), ':'))
        return;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    row = take_parameters(heading, row, &name);
    struct str mode = str_take_word(&row);
    struct measure_kind kind;
    double score, factor;
    if (is_mode(mode) && take_score(&row, &score) &&
        describe(&name, mode, str_take_last_word(&row), &kind, &factor))
        scores_add(scores, kind, score * factor);
}

static void read_text(struct str text, struct scores *scores)
{
    for (struct str heading = {0}; text.len;) {
        struct str line = str_trim_end(str_take_until(&text, '\n'));
        if (str_starts_with(line, "Benchmark ") && str_ends_with(line, " Units"))
            heading = line;
        else if (heading.len)
            read_row(line, heading, scores);
    }
}

// Forks differ more than the iterations of one, so if there are enough, they are the repeats.
static void read_raw_data(struct json_reader *json, value_series *repeats)
{
    enum { ENOUGH_FORKS = 3 };
    CLEANUP(value_series_deinit) value_series forks = {0};
    JSON_EACH_ITEM (json) {
        size_t first = repeats->len;
        json_read_series(json, repeats);
        double sum = 0;
        for (size_t i = first; i < repeats->len; i++)
            sum += repeats->items[i];
        if (repeats->len > first)
            VEC_PUSH(&forks, sum / (double)(repeats->len - first));
    }
    if (forks.len < ENOUGH_FORKS)
        return;
    repeats->len = 0;
    VEC_EACH (mean, &forks)
        VEC_PUSH(repeats, *mean);
}

static void read_metric(struct json_reader *json, struct buffer *unit, value_series *repeats)
{
    double score = NAN;
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "score"))
            json_try_float(json, &score);
        else if (str_is(key, "scoreUnit"))
            json_read_into(json, unit);
        else if (str_is(key, "rawData"))
            read_raw_data(json, repeats);
    }
    if (!repeats->len)
        VEC_PUSH(repeats, score);
}

static void read_parameters(struct json_reader *json, struct buffer *text)
{
    JSON_EACH_KEY (json, key) {
        buffer_printf(text, " %.*s=", STR_ARGS(key));
        buffer_add(text, json_read_text(json));
    }
}

static void read_benchmark(struct json_reader *json, struct scores *scores)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    CLEANUP(buffer_deinit) struct buffer parameters = {0};
    CLEANUP(buffer_deinit) struct buffer mode = {0};
    CLEANUP(buffer_deinit) struct buffer unit = {0};
    CLEANUP(value_series_deinit) value_series repeats = {0};
    JSON_EACH_KEY (json, key) {
        if (str_is(key, "benchmark"))
            json_read_into(json, &name);
        else if (str_is(key, "mode"))
            json_read_into(json, &mode);
        else if (str_is(key, "params"))
            read_parameters(json, &parameters);
        else if (str_is(key, "primaryMetric"))
            read_metric(json, &unit, &repeats);
    }
    buffer_add(&name, buffer_str(&parameters));
    struct measure_kind kind;
    double factor;
    if (describe(&name, buffer_str(&mode), buffer_str(&unit), &kind, &factor))
        scores_add_batches(scores, kind, &repeats, factor);
    else
        json_fail(json, "the scoreUnit is unknown");
}

static void read_json(struct json_reader *json, struct scores *scores)
{
    JSON_EACH_ITEM (json)
        read_benchmark(json, scores);
}

const struct suite suite_jmh = {" Units", read_text, "[].primaryMetric", read_json};
