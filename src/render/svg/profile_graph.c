#include "render/svg/profile_graph.h"

#include "base/memory.h"
#include "profile/samples.h"
#include "render/text/amount.h"

struct painter {
    const struct profile_graph *graph;
    struct svg_units units;
    struct box_sum *before; // by box
    // Most boxes are as wide as the one before, and printing figures is most of a box's cost.
    const struct box *last_box;
    struct buffer last_figures;
};

static double percent_of(const struct profile_graph *graph, double value)
{
    return 100 * (value / graph->full_value);
}

static void print_figures(struct buffer *tooltip, const struct painter *painter, uint32_t id)
{
    const struct profile_graph *graph = painter->graph;
    const struct box *box = &graph->tree->boxes.items[id];
    double total = value_as_float(box->total, graph->tree->is_float);

    buffer_add_char(tooltip, '(');
    svg_print_amount(tooltip, &painter->units, box->total, graph->tree->is_float);
    if (graph->vector->has_counts && !painter->units.is_samples) {
        buffer_add_text(tooltip, ", ");
        amount_print_number(tooltip, (union value){.integer = box->count}, false);
        buffer_add_text(tooltip, " samples");
    }
    if (id == 0 && total == graph->full_value)
        buffer_add_text(tooltip, ", 100%");
    else
        buffer_printf(tooltip, ", %.2f%%", percent_of(graph, total));
}

// Adds "(1,234 samples, 5.67%" or "(1.23 s, 1,234 samples, 5.67%", for the caller to close.
static void open_figures(struct buffer *tooltip, struct painter *painter, uint32_t id)
{
    const struct box *box = &painter->graph->tree->boxes.items[id], *last = painter->last_box;
    if (!id || !last || last->total.integer != box->total.integer || last->count != box->count) {
        painter->last_figures.len = 0;
        print_figures(&painter->last_figures, painter, id);
        painter->last_box = id ? box : NULL;
    }
    buffer_add(tooltip, buffer_str(&painter->last_figures));
}

static void painter_deinit(struct painter *painter)
{
    buffer_deinit(&painter->last_figures);
}

static struct colour paint_plain(void *arg, uint32_t id, struct buffer *tooltip)
{
    struct painter *painter = arg;
    const struct profile_graph *graph = painter->graph;
    open_figures(tooltip, painter, id);
    buffer_add_char(tooltip, ')');
    return palette_colour(graph->palette, graph->dict, graph->tree, id);
}

// Adds the change as a signed percentage of the total, and returns that.
static double print_change(struct buffer *tooltip, const struct profile_graph *graph, double before,
                           union value after)
{
    double now = value_as_float(after, graph->tree->is_float);
    double percent = percent_of(graph, graph->is_negated ? before - now : now - before);
    buffer_printf(tooltip, "%s%.2f%%", percent > 0 ? "+" : "", percent);
    return percent;
}

static struct colour paint_change(void *arg, uint32_t id, struct buffer *tooltip)
{
    struct painter *painter = arg;
    const struct profile_graph *graph = painter->graph;
    const struct box *box = &graph->tree->boxes.items[id];
    struct box_sum other = painter->before[id];

    open_figures(tooltip, painter, id);
    buffer_add_text(tooltip, "; ");
    double percent = print_change(tooltip, graph, other.total, box->total);
    buffer_printf(tooltip, ")\n%s: ", graph->is_negated ? "after" : "before");
    svg_print_amount(tooltip, &painter->units, (union value){.real = other.total}, true);
    buffer_add_text(tooltip, "\nwithout callees: ");
    print_change(tooltip, graph, other.self, box->self);
    return colour_of_change(percent / 100);
}

// Stacks that only the first column has get no width, which the picture must own up to.
static char *describe_missing(const struct profile_graph *graph)
{
    const struct vector *before = graph->before;
    double missing = 0, total = 0;
    for (size_t i = 0; i < before->entries.len; i++) {
        double value = fabs(value_as_float(before->entries.items[i].value, before->is_float));
        total += value;
        if (value_is_zero(graph->vector->entries.items[i].value, graph->vector->is_float))
            missing += value;
    }
    if (missing == 0)
        return NULL;
    return memory_printf("Not shown: %.2f%% of the profile %s is in stacks that %s, and have no "
                         "width here. scorch diff draws them.",
                         100 * (missing / total), graph->is_negated ? "after" : "before",
                         graph->is_negated ? "are new" : "vanished");
}

// With --negate, the usual input is two profiles in the opposite order: after, then before.
static void write_differential(struct svg_page page, struct painter *painter, struct output *output)
{
    const struct profile_graph *graph = painter->graph;
    AUTO_FREE struct box_sum *before = tree_sum(graph->tree, graph->dict, graph->before);
    AUTO_FREE char *missing = describe_missing(graph);
    painter->before = before;
    page.width_meaning = graph->is_negated ? "Width is the share of samples before the change."
                                           : "Width is the share of samples after the change.";
    page.colour_meaning = "Red grew and blue shrank, callees included; either may be noise.";
    page.remark = missing;
    page.legend = (struct svg_legend){.blue = "less", .red = "more"};
    svg_write(&page, output);
    painter->before = NULL;
}

void profile_graph_write(const struct profile_graph *graph, struct output *output)
{
    CLEANUP(painter_deinit) struct painter painter = {.graph = graph};
    svg_units_init(&painter.units, graph->style, graph->vector);
    struct svg_graph drawing = {
        .tree = graph->tree,
        .paint = graph->before ? paint_change : paint_plain,
        .arg = &painter,
    };
    struct svg_page page = {
        .style = graph->style,
        .dict = graph->dict,
        .view = graph->view,
        .graphs = &drawing,
        .graph_count = 1,
        .metric = graph->vector->metric,
        .full_value = graph->full_value,
    };
    if (graph->before) {
        write_differential(page, &painter, output);
        return;
    }
    page.background = palette_background(graph->palette);
    if (!strcmp(graph->vector->unit, UNIT_BYTES))
        page.width_meaning = "Width is the share of bytes, not a duration or a call count.";
    svg_write(&page, output);
}
