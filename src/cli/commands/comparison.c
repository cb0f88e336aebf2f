#include "cli/commands/comparison.h"

#include "compare/gate.h"
#include "compare/measures.h"
#include "experiment/lineup.h"
#include "load/comparison.h"
#include "render/system/finding_text.h"
#include "render/verdict/prose.h"
#include "render/verdict/ranking.h"
#include "render/verdict/write.h"
#include "text/secrets.h"

// The bundle of web/, which the build embeds.
extern const char report_page[];

static void warn_of_conditions(struct loaded_runs *runs, struct warnings *warnings)
{
    CLEANUP(findings_deinit) finding_list findings = {0};
    conditions_find(&runs->conditions, &findings);
    VEC_EACH (finding, &findings) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        finding_print_clause(&text, finding);
        warnings_add(warnings, WARNING_DOUBT,
                     "the machine differed between the sides, which can explain a change: %s; "
                     "'scorch system BASE --vs NEW' compares a run of each",
                     buffer_c_str(&text));
    }
}

struct error *comparison_load(const struct source_list sides[SIDE_COUNT],
                              const struct load_options *options, struct loaded_runs *runs,
                              struct report_inputs *report, struct invocation *invocation)
{
    TRY(load_runs(sides, options, runs, report, &invocation->context));
    warn_of_conditions(runs, &invocation->context.warnings);
    return NULL;
}

struct error *means_init(struct means *means, const struct run_set *set)
{
    TRY(run_set_mean(set, SIDE_BASE, &means->before));
    return run_set_mean(set, SIDE_NEW, &means->after);
}

struct error *means_of_verdict(struct means *means, const struct verdict *verdict)
{
    TRY(means_init(means, verdict->set));
    if (!verdict->is_normalized || vector_norm(&means->after) <= 0)
        return NULL;
    return vector_scale(&means->after, vector_norm(&means->before), vector_norm(&means->after));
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

static struct error *write_report(struct report_writer *writer,
                                  const struct variant_ranking *ranking,
                                  struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, "report.html", &output));
    report_writer_finish(writer, ranking, &output, &invocation->context.warnings);
    return output_commit(&output);
}

struct error *report_deliver(struct report_inputs *inputs, const struct verdict *verdict,
                             const struct report_options *options, const struct load_options *load,
                             struct invocation *invocation)
{
    CLEANUP(report_writer_deinit)
    struct report_writer writer = {report_page, SCORCH_VERSION, options, &load->read.symbols,
                                   inputs->side_count};
    TRY(report_writer_add(&writer, &(struct report){inputs->sides, inputs->side_count, verdict},
                          &invocation->context.warnings));
    return write_report(&writer, NULL, invocation);
}

static struct error *draw(const struct verdict_settings *settings, const struct verdict *verdict,
                          struct invocation *invocation)
{
    CLEANUP(means_deinit) struct means means = {0};
    TRY(means_of_verdict(&means, verdict));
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

static bool wants_picture(const struct invocation *invocation)
{
    return output_is_named(invocation, ".svg");
}

// A picture shows two sides. So "a.svg" gets the first comparison, and "a-new2.svg" the second.
static char *picture_path(const char *path, size_t variant)
{
    if (variant < 2)
        return memory_printf("%s", path);
    const char *extension = strrchr(path, '.');
    AUTO_FREE char *name = variant_name(variant);
    return memory_printf("%.*s-%s%s", (int)(extension - path), path, name, extension);
}

struct error *verdicts_check_output(const struct invocation *invocation, size_t variant,
                                    char *const *words)
{
    TRY(invocation_check_output(invocation, words));
    if (!wants_picture(invocation))
        return NULL;
    struct invocation other = *invocation;
    AUTO_FREE char *path = picture_path(invocation->common.output, variant);
    other.common.output = path;
    return invocation_check_output(&other, words);
}

static struct error *write_picture(const struct verdict_settings *settings,
                                   const struct verdict *verdict, size_t variant,
                                   struct invocation *invocation)
{
    const char *named = invocation->common.output;
    AUTO_FREE char *path = picture_path(named, variant);
    invocation->common.output = path;
    struct error *err = draw(settings, verdict, invocation);
    invocation->common.output = named;
    if (!err && variant > 1)
        warnings_add(&invocation->context.warnings, WARNING_NOTE, "wrote %s too", path);
    return err;
}

enum form form_choose(const struct verdict_options *options, const struct invocation *invocation)
{
    if (options->wants_json || (!options->wants_markdown && output_is_named(invocation, ".json")))
        return FORM_JSON;
    return options->wants_markdown || output_is_named(invocation, ".md") ? FORM_MARKDOWN
                                                                         : FORM_TEXT;
}

// If -o names a picture or a report, the words go to standard output as usual.
static struct error *write_words(const struct verdict_options *options,
                                 const struct variant_ranking *ranking, struct verdict_frame frame,
                                 struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(wants_picture(invocation) || output_is_page(invocation)
            ? output_open(&output, NULL)
            : invocation_open_output(invocation, NULL, &output));
    const struct verdict *only = ranking->count == SIDE_COUNT ? ranking->verdicts[0] : NULL;
    struct buffer *out = &output.buffer;
    enum form form = form_choose(options, invocation);
    if (only && frame.write)
        frame.write(frame.arg, only, form, &output);
    else if (form == FORM_JSON)
        only ? print_json(only, out) : ranking_print_json(ranking, out);
    else if (form == FORM_MARKDOWN)
        only ? verdict_print_markdown(only, out) : ranking_print_markdown(ranking, out);
    else if (only)
        verdict_print_text(only, output_use_colour(&output), out);
    else
        ranking_print_text(ranking, output_use_colour(&output), &output);
    return output_commit(&output);
}

struct error *gate_deliver(enum gate_result result, const char *reasons,
                           const struct verdict_options *options, struct invocation *invocation)
{
    struct warnings *warnings = &invocation->context.warnings;
    if (result == GATE_FAIL) {
        warnings_add(warnings, WARNING_NOTE, "failing: %s", reasons);
        invocation->exit_status = EXIT_GATE_TRIPPED;
    } else if (result == GATE_UNDECIDED) {
        if (invocation->common.is_strict)
            return error_new("the gate is undecided: %s (an error under --strict)", reasons);
        // The verdict says so too, but then it may go unread.
        if (options->wants_json || options->wants_markdown || invocation->common.output)
            warnings_add(warnings, WARNING_NOTE, "the gate is undecided: %s", reasons);
    }
    return NULL;
}

static struct error *report_gate(const struct variant_ranking *ranking,
                                 const struct verdict_options *options,
                                 struct invocation *invocation)
{
    for (size_t i = 0; i + 1 < ranking->count; i++)
        if (ranking->verdicts[i]->has_too_few_runs)
            return error_new("too few runs for --fail-above to decide; record at least %d in all",
                             MIN_RUNS);
    enum gate_result result = gate_worst_result(ranking->verdicts, ranking->count - 1);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i + 1 < ranking->count; i++) {
        if (ranking->verdicts[i]->gate->result != result)
            continue;
        if (ranking->count > SIDE_COUNT)
            buffer_printf(&text, "%sin %s, ", text.len ? "; " : "", ranking->names[i + 1]);
        prose_gate_reasons(&(struct prose){ranking->verdicts[i], &text});
    }
    return gate_deliver(result, buffer_c_str(&text), options, invocation);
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

// What it takes to show each verdict, and the texts that the verdicts borrow.
struct delivery {
    const struct verdict_settings *settings;
    struct invocation *invocation;
    const char *const *texts, *const *revisions;
    struct report_writer report;
    char *names[MAX_VARIANTS];
    struct buffer masked[MAX_VARIANTS][SIDE_COUNT];
    const char *commands[MAX_VARIANTS][SIDE_COUNT];
};

static void delivery_deinit(struct delivery *delivery)
{
    report_writer_deinit(&delivery->report);
    for (size_t variant = 0; variant < MAX_VARIANTS; variant++) {
        buffer_deinit(&delivery->masked[variant][SIDE_BASE]);
        buffer_deinit(&delivery->masked[variant][SIDE_NEW]);
        free(delivery->names[variant]);
    }
}

static const char **mask_commands(struct delivery *delivery, size_t variant, bool is_public)
{
    const char *texts[] = {delivery->texts[0], delivery->texts[variant]};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct buffer *masked = &delivery->masked[variant][side];
        if (is_public)
            secrets_mask_compared(masked, str_of(texts[side]), str_of(texts[!side]));
        else
            secrets_mask_text(masked, str_of(texts[side]), MASK_SECRETS);
        if (delivery->revisions)
            buffer_printf(masked, " # %s", delivery->revisions[side == SIDE_BASE ? 0 : variant]);
        delivery->commands[variant][side] = buffer_c_str(masked);
    }
    return delivery->commands[variant];
}

static struct error *present_verdict(void *arg, size_t variant, struct verdict *verdict,
                                     struct report_inputs *report)
{
    struct delivery *delivery = arg;
    struct invocation *invocation = delivery->invocation;
    bool is_public = is_for_publication(&delivery->settings->verdict, invocation);
    if (is_public)
        measures_mask_commands(verdict);
    if (delivery->texts)
        verdict->commands = mask_commands(delivery, variant, is_public);
    if (report)
        return report_writer_add(&delivery->report,
                                 &(struct report){report->sides, SIDE_COUNT, verdict},
                                 &invocation->context.warnings);
    return wants_picture(invocation)
               ? write_picture(delivery->settings, verdict, variant, invocation)
               : NULL;
}

struct error *verdicts_deliver(const struct verdict_settings *settings,
                               const struct source_list *variants, const char *const *texts,
                               size_t count, struct invocation *invocation)
{
    return verdicts_deliver_framed(settings, variants, texts, count, (struct verdict_frame){0},
                                   invocation);
}

struct error *verdicts_deliver_framed(const struct verdict_settings *settings,
                                      const struct source_list *variants, const char *const *texts,
                                      size_t count, struct verdict_frame frame,
                                      struct invocation *invocation)
{
    CLEANUP(delivery_deinit)
    struct delivery delivery = {
        settings,
        invocation,
        texts,
        frame.revisions,
        {report_page, SCORCH_VERSION, &settings->report, &settings->load.read.symbols, count}};
    for (size_t variant = 0; variant < count; variant++)
        delivery.names[variant] = variant_name(variant);
    const struct verdict_options *options = &settings->verdict;
    struct comparison_plan plan = {
        .load = &settings->load,
        .compare = &options->compare,
        .limits = options->has_gate ? &options->limits : NULL,
        .limits_name = "--fail-above",
        .inspect_runs = warn_of_conditions,
    };
    struct variant_runs runs = {count, (const char *const *)delivery.names, variants};
    struct comparison_consumer consumer = {present_verdict, &delivery, output_is_page(invocation)};
    CLEANUP(comparisons_deinit) struct comparisons all = {0};
    TRY(comparisons_make(&plan, &runs, &consumer, &all, &invocation->context));

    struct variant_ranking ranking = {all.count + 1, runs.names, all.verdicts, frame.sweep};
    if (output_is_page(invocation))
        TRY(write_report(&delivery.report, &ranking, invocation));
    TRY(write_words(options, &ranking, frame, invocation));
    return options->has_gate ? report_gate(&ranking, options, invocation) : NULL;
}
