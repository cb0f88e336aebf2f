#include "cli/diff_picture.h"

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
