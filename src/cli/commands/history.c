// scorch history: finds the commits where a benchmark's stored runs changed.

#include <unistd.h>

#include "cli/commands/comparison.h"
#include "cli/diagnostics.h"
#include "cli/options/store.h"
#include "render/history/words.h"
#include "render/history/write.h"

struct history_settings {
    struct verdict_options verdict;
};

// What an event's causes and picture are made with.
struct presenter {
    enum form form;
    bool has_colour, wants_page;
    struct load_options load;
    struct svg_style style;
};

static void presenter_deinit(struct presenter *presenter)
{
    svg_style_deinit(&presenter->style);
}

static struct error *draw(struct presenter *presenter, const struct history_series *series,
                          const struct history_event *event, const struct verdict *verdict,
                          struct output *svg)
{
    CLEANUP(means_deinit) struct means means = {0};
    TRY(means_of_verdict(&means, verdict));
    CLEANUP(buffer_deinit) struct buffer title = {0};
    struct prose prose = {.out = &title};
    buffer_add_text(&title, event->is_creep ? "From " : "Before and after ");
    prose_commit(&prose,
                 series->points.items[event->is_creep ? event->earliest : event->point].commit);
    if (event->is_creep) {
        buffer_add_text(&title, " to ");
        prose_commit(&prose, series->points.items[event->latest].commit);
    }
    struct svg_style style = presenter->style;
    style.title = buffer_c_str(&title);
    AUTO_FREE char *subtitle = memory_printf("The mean of %zu runs, and of %zu later ones",
                                             design_side_runs(verdict->set->design, SIDE_BASE),
                                             design_side_runs(verdict->set->design, SIDE_NEW));
    style.subtitle = subtitle;
    // Without a cause the graph would be blank, so then every difference gets its colour.
    struct diff_graph graph = {
        &style,        &verdict->set->dict, &presenter->load.view,
        &means.before, &means.after,        .verdict = verdict->changes.len ? verdict : NULL};
    CLEANUP(diff_layout_deinit) struct diff_layout layout = {0};
    CLEANUP(warnings_deinit) struct warnings omissions = {0};
    TRY(diff_graph_lay_out(&graph, &layout, &omissions));
    diff_graph_write(&graph, &layout, svg);
    return NULL;
}

static struct error *present_event(void *arg, const struct history_series *series,
                                   struct history_event *event, struct verdict *verdict)
{
    struct presenter *presenter = arg;
    event_render_causes(event, verdict, presenter->form, presenter->has_colour);
    if (!presenter->wants_page)
        return NULL;
    CLEANUP(output_discard) struct output svg = {0};
    TRY(draw(presenter, series, event, verdict, &svg));
    event_render_picture(event, verdict, buffer_str(&svg.buffer));
    return NULL;
}

// Several words are one query, and "store:" may stand before each, as in other commands.
static struct error *parse_query(const struct arguments *arguments, struct store_query *query)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    VEC_EACH (word, &arguments->inputs) {
        struct str terms = str_of(*word);
        str_take_prefix(&terms, STORE_PREFIX);
        buffer_add_text(&text, text.len && terms.len ? "," : "");
        buffer_add(&text, terms);
    }
    return store_query_parse(buffer_str(&text), query);
}

static struct error *write_page(const struct commit_history *history,
                                const struct history_gate *gate, struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, NULL, &output));
    history_write_page(history, gate, &output);
    return output_commit(&output);
}

// If -o names a page, the words go to standard output as usual.
static struct error *write_words(const struct commit_history *history,
                                 const struct history_gate *gate, const struct presenter *presenter,
                                 struct invocation *invocation)
{
    CLEANUP(output_discard) struct output output = {0};
    TRY(presenter->wants_page ? output_open(&output, NULL)
                              : invocation_open_output(invocation, NULL, &output));
    output.has_colour = presenter->has_colour;
    if (presenter->form == FORM_JSON)
        history_write_json(history, gate, &output);
    else if (presenter->form == FORM_MARKDOWN)
        history_write_markdown(history, gate, &output);
    else
        history_write_text(history, gate, presenter->has_colour, &output);
    return output_commit(&output);
}

static struct error *history_run(void *untyped, struct invocation *invocation)
{
    const struct history_settings *settings = untyped;
    const struct verdict_options *options = &settings->verdict;
    TRY(verdict_options_check(options));
    if (output_is_named(invocation, ".svg"))
        return error_new("a history is drawn as a page; name the output FILE.html");
    CLEANUP(store_query_deinit) struct store_query query = {0};
    TRY(parse_query(&invocation->arguments, &query));
    TRY(invocation_check_output(invocation, NULL));
    CLEANUP(store_close) struct store *store = NULL;
    TRY(store_open(invocation->store, STORE_READ, &store));

    CLEANUP(presenter_deinit) struct presenter presenter = {form_choose(options, invocation)};
    presenter.wants_page = output_is_page(invocation);
    presenter.has_colour = presenter.form == FORM_TEXT &&
                           (presenter.wants_page || !invocation->common.output) &&
                           isatty(STDOUT_FILENO) && terminal_wants_colour();
    svg_style_init(&presenter.style);
    struct history_options plan = {&presenter.load,
                                   options->compare.alpha,
                                   options->limits.own[RESOURCE_CPU].is_set,
                                   {present_event, &presenter},
                                   options->has_gate};
    CLEANUP(commit_history_deinit) struct commit_history history = {0};
    TRY(commit_history_make(&history, store, &query, &plan, &invocation->context));

    CLEANUP(history_gate_deinit) struct history_gate gate = {0};
    if (options->has_gate)
        TRY(error_at("--fail-above", history_gate_decide(&gate, &history, &options->limits)));
    if (presenter.wants_page || presenter.form == FORM_MARKDOWN)
        commit_history_mask_commands(&history);
    if (presenter.wants_page)
        TRY(write_page(&history, options->has_gate ? &gate : NULL, invocation));
    TRY(write_words(&history, options->has_gate ? &gate : NULL, &presenter, invocation));

    CLEANUP(buffer_deinit) struct buffer reasons = {0};
    prose_history_gate_reasons(&(struct prose){.out = &reasons}, &gate);
    return gate_deliver(gate.result, buffer_c_str(&reasons), options, invocation);
}

const struct command command_history = {
    .name = "history",
    .summary = "find the commits where stored runs got slower or faster",
    .usage = "[OPTION...] [QUERY]",
    .description =
        "Follows each value of the tag 'benchmark' over the tag 'commit', in the stored runs that "
        "match QUERY. It finds the commits where the total, wall time, peak memory, a measure or a "
        "function stepped, and slow creep, and names the causes. It passes over spikes, "
        "refactorings and changes of machine. With -o FILE.html it also draws charts, in which a "
        "step opens its differential flame graph. --fail-above judges only the newest commit.",
    .examples = "scorch history\n"
                "scorch history benchmark=parse,since=90d -o history.html\n"
                "scorch history branch=main --markdown --fail-above 2\n",
    .settings_size = sizeof(struct history_settings),
    .options =
        (const struct option_use[]){
            {&verdict_option_group, offsetof(struct history_settings, verdict)},
            {&alpha_option_group, offsetof(struct history_settings, verdict.compare)},
            {&store_option_group},
            {0},
        },
    .run = history_run,
};
