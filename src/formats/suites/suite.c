#include "formats/suites/suite.h"

#include "formats/common/lines.h"
#include "json/sniff.h"

extern const struct suite suite_google, suite_go, suite_criterion, suite_pytest, suite_jmh,
    suite_hyperfine;

static const struct suite *const suites[] = {
    &suite_google, &suite_go, &suite_criterion, &suite_pytest, &suite_jmh, &suite_hyperfine,
};

const struct suite *suite_of_json_path(struct str path)
{
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        if (suites[i]->json_path && json_path_matches(path, suites[i]->json_path))
            return suites[i];
    return NULL;
}

static bool find_suite(void *found, struct str path)
{
    return (*(const struct suite **)found = suite_of_json_path(path)) != NULL;
}

static const struct suite *suite_of_json(struct str text)
{
    const struct suite *suite = NULL;
    return json_sniff(text, find_suite, &suite) == JSON_SNIFF_FOUND ? suite : NULL;
}

static void read_text(struct str text, struct scores *scores)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        if (suites[i]->mark && str_find(text, suites[i]->mark))
            suites[i]->read_text(text_plain(text, &scratch), scores);
}

void suites_read_output(struct str output, struct scores *scores)
{
    read_text(output, scores);
    // A suite can be told to print JSON, and warnings may come before that.
    const char *start = str_starts_with(output, "{") ? output.ptr : str_find(output, "\n{\n");
    if (scores->list.len || !start)
        return;
    output = str_between(start, str_end(output));
    const struct suite *suite = suite_of_json(str_first(output, MIN(output.len, INPUT_HEAD_SIZE)));
    if (!suite)
        return;
    CLEANUP(json_reader_deinit) struct json_reader json = {0};
    json_reader_init_text(&json, output);
    suite->read_json(&json, scores);
}

static enum match sniff_results(struct str head)
{
    CLEANUP(scores_deinit) struct scores scores = {0};
    read_text(head, &scores);
    return scores.list.len ? MATCH_CERTAIN : MATCH_NONE;
}

static struct error *read_results(struct input *input, const struct read_options *options,
                                  struct profile *profile, struct context *context)
{
    struct str text;
    TRY(input_read_all(input, &text));
    CLEANUP(scores_deinit) struct scores scores = {0};
    const struct suite *suite = suite_of_json(text);
    if (suite) {
        CLEANUP(json_reader_deinit) struct json_reader json = {0};
        json_reader_init_text(&json, text);
        suite->read_json(&json, &scores);
        TRY(json_finish(&json));
    } else {
        read_text(text, &scores);
    }
    if (!scores.list.len)
        return error_new("it holds no benchmark's result");
    profile_set_scores(profile, &scores);
    return NULL;
}

const struct format format_benchmarks = {
    .name = "benchmarks",
    .summary = "results of benchmark suites and hyperfine, for compare",
    .sniff = sniff_results,
    .read = read_results,
    .has_only_scores = true,
    .if_empty = "it holds the results of benchmarks, which are for 'scorch compare'",
};

struct str name_before_any(struct str name, const char *stops)
{
    for (; *stops; stops++)
        name = str_take_until(&(struct str){name.ptr, name.len}, *stops);
    return name;
}

bool take_time(struct str *rest, double *time_ns)
{
    if (!number_parse_float(str_take_word(rest), time_ns))
        return false;
    double size = unit_in_nanoseconds(str_take_word(rest));
    *time_ns *= size;
    return size > 0;
}

void json_read_into(struct json_reader *json, struct buffer *text)
{
    text->len = 0;
    buffer_add(text, json_read_string(json));
}

void value_series_deinit(value_series *series)
{
    VEC_FREE(series);
}

void json_read_series(struct json_reader *json, value_series *series)
{
    JSON_EACH_ITEM (json)
        VEC_PUSH(series, json_read_float(json));
}

void scores_add_batches(struct scores *scores, struct measure_kind kind, const value_series *series,
                        double factor)
{
    enum { MAX_BATCHES = 10 };
    size_t batches = MIN(series->len, MAX_BATCHES);
    for (size_t batch = 0; batch < batches; batch++) {
        size_t first = batch * series->len / batches, end = (batch + 1) * series->len / batches;
        double sum = 0;
        for (size_t i = first; i < end; i++)
            sum += series->items[i];
        scores_add(scores, kind, factor * sum / (double)(end - first));
    }
}
