#include "cli/options/verdict.h"

#include <strings.h>

#include "base/number.h"
#include "cli/diff_picture.h"
#include "query/vector.h"
#include "render/text/amount.h"
#include "render/verdict/write.h"

// The permutation test takes 100 / alpha shuffles.
static const double MIN_ALPHA = 0.0001, MAX_ALPHA = 0.5;

static struct error *set_alpha(const struct option_spec *spec, void *field, const char *text)
{
    double *alpha = field;
    if (!number_parse_float(str_of(text), alpha) || *alpha < MIN_ALPHA || *alpha > MAX_ALPHA)
        return error_new("'%s' is not a chance from %g to %g", text, MIN_ALPHA, MAX_ALPHA);
    return NULL;
}

static struct error *set_gate(const struct option_spec *spec, void *field, const char *text)
{
    struct verdict_options *options = field;
    struct str number = str_of(text);
    number.len -= str_ends_with(number, "%");
    if (!number_parse_float(number, &options->gate_percent) || options->gate_percent < 0)
        return error_new("'%s' is not a percentage, such as 2 or 0.5%%", text);
    options->has_gate = true;
    return NULL;
}

static void test_options_init(void *settings)
{
    ((struct compare_options *)settings)->alpha = 0.05;
}

#define TEST_FIELD(name) offsetof(struct compare_options, name)

static const struct option_spec test_options[] = {
    {"interleaved", NULL, option_set_flag, TEST_FIELD(is_interleaved),
     "the sides were recorded in turns, so drift can't explain a difference"},
    {"normalize", NULL, option_set_flag, TEST_FIELD(is_normalized),
     "compare shares of the total, for recordings of a fixed length", .letter = 'n'},
    {"alpha", "P", set_alpha, TEST_FIELD(alpha), "the chance of any false alarm (default 0.05)"},
    {"method", "NAME", option_set_word, TEST_FIELD(method),
     "auto, or hotelling for the test of arXiv 2301.08941", .words = method_words},
    {0},
};

const struct option_group test_option_group = {"Telling changes from noise", test_options,
                                               test_options_init};

#define FIELD(name) offsetof(struct verdict_options, name)

static const struct option_spec verdict_options[] = {
    {"fail-above", "PERCENT", set_gate, 0,
     "exit with 1 if a significant slowdown exceeds this share of the base total"},
    {"json", NULL, option_set_flag, FIELD(wants_json), "print one JSON object"},
    {"markdown", NULL, option_set_flag, FIELD(wants_markdown),
     "print Markdown, for a pull request"},
    {0},
};

const struct option_group verdict_option_group = {"The verdict", verdict_options};

static bool output_is_named(const struct invocation *invocation, const char *extension)
{
    const char *path = invocation->common.output;
    return path && strlen(path) >= strlen(extension) &&
           !strcasecmp(path + strlen(path) - strlen(extension), extension);
}

static bool wants_report(const struct invocation *invocation)
{
    return output_is_named(invocation, ".html") || output_is_named(invocation, ".htm");
}

struct error *verdict_settings_check(const struct verdict_settings *settings,
                                     const struct invocation *invocation)
{
    if (settings->verdict.wants_json && settings->verdict.wants_markdown)
        return error_new("choose one of --json and --markdown");
    if (settings->load.view.reverse)
        return error_new("--reverse would take callers for callees; 'scorch diff' "
                         "draws a reversed graph");
    return NULL;
}

static struct error *draw(const struct verdict_settings *settings, const struct verdict *verdict,
                          struct invocation *invocation)
{
    CLEANUP(means_deinit) struct means means = {0};
    TRY(means_init(&means, verdict->set));
    if (verdict->is_normalized && vector_norm(&means.after) > 0)
        TRY(vector_scale(&means.after, vector_norm(&means.before), vector_norm(&means.after)));
    struct diff_graph graph = {
        .dict = &verdict->set->dict, .view = &settings->load.view, .verdict = verdict};
    return diff_picture_draw(graph, &means, &settings->svg, invocation);
}

static void print_json(const struct verdict *verdict, struct buffer *out)
{
    struct json_writer json = {out};
    json_begin_object(&json, NULL);
    verdict_put_json(verdict, &json);
    json_end_object(&json);
}

// A picture or a report goes to its file, and the words to standard output as usual.
static struct error *write_verdict(const struct verdict_settings *settings,
                                   const struct verdict *verdict, struct report_file *report,
                                   struct invocation *invocation)
{
    const struct verdict_options *options = &settings->verdict;
    CLEANUP(output_discard) struct output output = {0};
    if (report || output_is_named(invocation, ".svg")) {
        TRY(report ? report_file_write(report, verdict, invocation)
                   : draw(settings, verdict, invocation));
        TRY(output_open(&output, NULL));
    } else {
        TRY(invocation_open_output(invocation, NULL, &output));
    }
    if (options->wants_json || (!options->wants_markdown && output_is_named(invocation, ".json")))
        print_json(verdict, &output.buffer);
    else if (options->wants_markdown || output_is_named(invocation, ".md"))
        verdict_print_markdown(verdict, &output.buffer);
    else
        verdict_print_text(verdict, output_use_colour(&output), &output.buffer);
    return output_commit(&output);
}

static struct error *apply_gate(const struct verdict_options *options,
                                const struct verdict *verdict, struct invocation *invocation)
{
    if (!options->has_gate)
        return NULL;
    if (verdict->has_too_few_runs)
        return error_new("too few runs for --fail-above to decide; record at least 3 a side");
    double slowdown = verdict_worst_slowdown(verdict);
    if (100 * slowdown <= options->gate_percent * (1 + 1e-12))
        return NULL;
    CLEANUP(buffer_deinit) struct buffer size = {0};
    amount_print_percent(&size, slowdown);
    warnings_add(&invocation->context.warnings, WARNING_NOTE,
                 "failing: a significant slowdown of %s is above the limit of %g%%",
                 buffer_c_str(&size), options->gate_percent);
    invocation->exit_status = EXIT_GATE_TRIPPED;
    return NULL;
}

struct error *verdict_deliver(const struct verdict_settings *settings, const struct sides *sides,
                              struct invocation *invocation)
{
    CLEANUP(run_set_deinit) struct run_set set = {0};
    run_set_init(&set);
    CLEANUP(report_file_deinit) struct report_file report = {&settings->report, &settings->load};
    bool has_report = wants_report(invocation);
    if (has_report)
        report_file_start(&report, sides->paths, SIDE_COUNT);
    TRY(sides_load(sides, invocation, &settings->load, &settings->naming, EMPTY_RUNS_IF_TIMED, &set,
                   has_report ? report.sides : NULL));
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    TRY(compare_runs(&set, &settings->verdict.compare, &verdict));
    verdict.commands = sides->commands;
    TRY(write_verdict(settings, &verdict, has_report ? &report : NULL, invocation));
    return apply_gate(&settings->verdict, &verdict, invocation);
}
