// scorch flame: draws a flame graph.

#include "cli/options/record.h"
#include "cli/options/svg.h"
#include "profile/profile.h"
#include "render/svg/graph.h"

// With fewer, one sample is more than a percent of the picture.
enum { FEW_SAMPLES = 100 };

struct flame_settings {
    struct load_options load;
    struct svg_options svg;
    struct record_options record;
};

static double sum_of_positive(const struct vector *vector)
{
    union value sum = {0};
    VEC_EACH (entry, &vector->entries)
        if (value_as_float(entry->value, vector->is_float) > 0)
            value_add(&sum, entry->value, vector->is_float);
    return value_as_float(sum, vector->is_float);
}

static void warn_of_few_samples(const struct profile_graph *graph, struct warnings *warnings)
{
    // As in flamegraph.pl, --countname says that the values aren't samples.
    const char *count_name = graph->style->count_name;
    if (count_name && strcmp(count_name, METRIC_SAMPLES) != 0)
        return;
    double samples = INFINITY;
    if (vector_counts_samples(graph->vector))
        samples = sum_of_positive(graph->vector);
    else if (graph->vector->has_counts)
        samples = (double)graph->tree->boxes.items[0].count;
    if (samples < FEW_SAMPLES)
        warnings_add(warnings, WARNING_NOTE,
                     "the sample count is low (%g), so widths are rough; record for longer or at a "
                     "higher rate",
                     samples);
}

static struct error *draw(struct flame_settings *settings, const struct aggregate *aggregate,
                          struct invocation *invocation)
{
    struct svg_options *svg = &settings->svg;
    double sum = sum_of_positive(&aggregate->vector);
    if (sum == 0)
        return error_new("nothing to draw: no stack has a value above zero");
    double full_value = svg_options_full_value(svg, sum, &invocation->context.warnings);

    struct tree_options limits =
        svg_tree_options(&svg->style, settings->load.view.sort, full_value, 1);
    CLEANUP(tree_deinit) struct tree tree = {0};
    tree_build(&tree, &aggregate->dict, &aggregate->vector, &limits);
    if (full_value == sum)
        full_value = tree_total(&tree); // fractions summed in another order can differ slightly

    struct profile_graph graph = {
        .style = &svg->style,
        .dict = &aggregate->dict,
        .view = &settings->load.view,
        .vector = &aggregate->vector,
        .tree = &tree,
        .full_value = full_value,
        .palette = &svg->palette,
        .before = aggregate->has_before ? &aggregate->before : NULL,
        .is_negated = svg->is_negated,
    };
    svg_warn_of_omissions(&tree, &invocation->context.warnings);
    warn_of_few_samples(&graph, &invocation->context.warnings);

    CLEANUP(output_discard) struct output output = {0};
    TRY(invocation_open_output(invocation, "flame.svg", &output));
    profile_graph_write(&graph, &output);
    return output_commit(&output);
}

static struct error *flame_run(void *untyped, struct invocation *invocation)
{
    struct flame_settings *settings = untyped;
    TRY(svg_options_load_palette(&settings->svg));
    CLEANUP(aggregate_deinit) struct aggregate aggregate = {0};
    TRY(load_or_record_aggregate(invocation, &settings->load, &settings->record, &aggregate));
    TRY(draw(settings, &aggregate, invocation));
    return svg_options_save_palette(&settings->svg);
}

static const struct option_use flame_options[] = {
    LOAD_OPTION_USES(offsetof(struct flame_settings, load)),
    {&svg_option_group, offsetof(struct flame_settings, svg)},
    {&record_option_group, offsetof(struct flame_settings, record)},
    {0},
};

const struct command command_flame = {
    .name = "flame",
    .summary = "draw a flame graph",
    .usage = "[OPTION...] [FILE... | -- COMMAND]",
    .description = "Draws the sum of the inputs as an interactive SVG. It takes the options of "
                   "stackcollapse-perf.pl and flamegraph.pl, and replaces both. Folded text with "
                   "two values a line gives a differential graph. On a terminal, the picture goes "
                   "to flame.svg.",
    .examples = "perf script | scorch flame > out.svg\n"
                "scorch flame -o server.svg -- ./server --requests 1000\n"
                "scorch flame --by line --focus parse out.perf -o parse.svg\n"
                "scorch flame --reverse --inverted --sort value out.folded -o callers.svg\n",
    .forms = TAKES_PROGRAM,
    .usual_options = "wall,alloc,metric,time,focus,ignore,by,reverse,flamechart,title,width,"
                     "inverted,colors,output",
    .settings_size = sizeof(struct flame_settings),
    .options = flame_options,
    .run = flame_run,
};
