#include "cli/commands/comparison.h"

#include <strings.h>

#include "compare/gate.h"
#include "render/system/finding_text.h"
#include "render/verdict/prose.h"
#include "render/verdict/write.h"
#include "text/secrets.h"

// The bundle of web/, which the build embeds.
extern const char report_page[];

struct error *comparison_load(const struct source_list sides[SIDE_COUNT],
                              const struct load_options *options, struct loaded_runs *runs,
                              struct report_inputs *report, struct invocation *invocation)
{
    TRY(load_runs(sides, options, runs, report, &invocation->context));
    CLEANUP(findings_deinit) finding_list findings = {0};
    conditions_find(&runs->conditions, &findings);
    VEC_EACH (finding, &findings) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        finding_print_clause(&text, finding);
        warnings_add(&invocation->context.warnings, WARNING_DOUBT,
                     "the machine differed between the sides, which can explain a change: %s; "
                     "'scorch system BASE --vs NEW' compares a run of each",
                     buffer_c_str(&text));
    }
    return NULL;
}

struct error *means_init(struct means *means, const struct run_set *set)
{
    TRY(run_set_mean(set, SIDE_BASE, &means->before));
    return run_set_mean(set, SIDE_NEW, &means->after);
}

void means_deinit(struct means *means)
{
    vector_deinit(&means->before);
    vector_deinit(&means->after);
}

struct error *diff_picture_draw(struct diff_graph graph, const struct means *means,
                                const struct svg_options *svg, struct invocation *invocation)
{
    graph.style = &svg->style;
    graph.before = &means->before;
    graph.after = &means->after;
    graph.min_full_value = svg->total;
    graph.is_negated = svg->is_negated;
    CLEANUP(diff_layout_deinit) struct diff_layout layout = {0};
    TRY(diff_graph_lay_out(&graph, &layout, &invocation->context.warnings));

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, "diff.svg", &output));
    diff_graph_write(&graph, &layout, &output);
    return output_commit(&output);
}

struct error *report_deliver(struct report_inputs *inputs, const struct verdict *verdict,
                             const struct report_options *options, const struct load_options *load,
                             struct invocation *invocation)
{
    struct report contents = {
        .page = report_page,
        .version = SCORCH_VERSION,
        .options = options,
        .symbols = &load->read.symbols,
        .sides = inputs->sides,
        .side_count = inputs->side_count,
        .verdict = verdict,
    };
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, "report.html", &output));
    report_write(&contents, &output, &invocation->context.warnings);
    return output_commit(&output);
}

static bool output_is_named(const struct invocation *invocation, const char *extension)
{
    const char *path = invocation->common.output;
    return path && strlen(path) >= strlen(extension) &&
           !strcasecmp(path + strlen(path) - strlen(extension), extension);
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
                                   const struct verdict *verdict, struct report_inputs *report,
                                   struct invocation *invocation)
{
    const struct verdict_options *options = &settings->verdict;
    CLEANUP(output_discard) struct output output = {0};
    if (report || output_is_named(invocation, ".svg")) {
        TRY(report ? report_deliver(report, verdict, &settings->report, &settings->load, invocation)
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

static struct error *report_gate(const struct verdict *verdict,
                                 const struct verdict_options *options,
                                 struct invocation *invocation)
{
    if (verdict->has_too_few_runs)
        return error_new("too few runs for --fail-above to decide; record at least %d in all",
                         MIN_RUNS);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    prose_gate_reasons(&(struct prose){verdict, &text});
    const char *reasons = buffer_c_str(&text);
    struct warnings *warnings = &invocation->context.warnings;
    if (verdict->gate->result == GATE_FAIL) {
        warnings_add(warnings, WARNING_NOTE, "failing: %s", reasons);
        invocation->exit_status = EXIT_GATE_TRIPPED;
    } else if (verdict->gate->result == GATE_UNDECIDED) {
        if (invocation->common.is_strict)
            return error_new("the gate is undecided: %s (an error under --strict)", reasons);
        // The verdict says so too, but then it may go unread.
        if (options->wants_json || options->wants_markdown || invocation->common.output)
            warnings_add(warnings, WARNING_NOTE, "the gate is undecided: %s", reasons);
    }
    return NULL;
}

// Markdown, pictures and reports are made to be attached to pull requests.
static bool is_for_publication(const struct verdict_options *options,
                               const struct invocation *invocation)
{
    static const char *const extensions[] = {".md", ".svg", ".html", ".htm"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (output_is_named(invocation, extensions[i]))
            return true;
    return options->wants_markdown;
}

struct error *verdict_deliver(const struct verdict_settings *settings,
                              const struct source_list sides[SIDE_COUNT], const char *const *texts,
                              struct invocation *invocation)
{
    struct load_options load = settings->load;
    load.accepts_wall_time_alone = true;
    CLEANUP(report_inputs_deinit) struct report_inputs inputs = {0};
    bool has_report = output_is_named(invocation, ".html") || output_is_named(invocation, ".htm");
    if (has_report)
        report_inputs_init(&inputs, sides, SIDE_COUNT, &load);
    CLEANUP(loaded_runs_deinit) struct loaded_runs runs = {0};
    TRY(comparison_load(sides, &load, &runs, has_report ? &inputs : NULL, invocation));

    const struct verdict_options *options = &settings->verdict;
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    TRY(compare_runs(&runs.set, &options->compare, &verdict));
    struct gate gate;
    if (options->has_gate) {
        TRY(error_at("--fail-above", gate_decide(&verdict, &options->limits, &gate)));
        verdict.gate = &gate;
    }
    struct buffer masked[SIDE_COUNT] = {0};
    const char *shown[SIDE_COUNT];
    for (enum side side = SIDE_BASE; texts && side < SIDE_COUNT; side++) {
        if (is_for_publication(options, invocation))
            secrets_mask_compared(&masked[side], str_of(texts[side]), str_of(texts[!side]));
        else
            secrets_mask_text(&masked[side], str_of(texts[side]), MASK_SECRETS);
        shown[side] = buffer_c_str(&masked[side]);
    }
    verdict.commands = texts ? shown : NULL;
    struct error *err = write_verdict(settings, &verdict, has_report ? &inputs : NULL, invocation);
    buffer_deinit(&masked[SIDE_BASE]);
    buffer_deinit(&masked[SIDE_NEW]);
    TRY(err);
    return options->has_gate ? report_gate(&verdict, options, invocation) : NULL;
}
