#include "render/svg/graph.h"

#include "base/memory.h"
#include "profile/profile.h"
#include "query/vector.h"
#include "render/text/amount.h"
#include "render/verdict/prose.h"

// The graph of one profile.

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
    svg_print_amount(tooltip, &painter->units, (union value){.floating = other.total}, true);
    buffer_add_text(tooltip, "\nwithout callees: ");
    print_change(tooltip, graph, other.self, box->self);
    return colour_of_change(percent / 100);
}

// Stacks that only the first column has get no width, so the caption must mention them.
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

// In a negated graph, the usual input is two profiles in the opposite order: after, then before.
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

// The differential graph of two.

// A significant change is coloured at least as if it had this share, so that it can't be
// overlooked.
static const double FAINTEST_FINDING = 0.04;

enum { GREW, SHRANK };

static struct error *widths_of_both(const struct diff_graph *graph, struct vector *widths)
{
    vector_make_float(widths);
    TRY(vector_plus(widths, graph->before));
    TRY(vector_plus(widths, graph->after));
    return vector_scale(widths, 1, 2);
}

static struct error *widths_of_part(const struct diff_graph *graph, enum vector_part part,
                                    struct vector *widths)
{
    vector_make_float(widths);
    TRY(vector_plus(widths, graph->is_negated ? graph->before : graph->after));
    TRY(vector_minus(widths, graph->is_negated ? graph->after : graph->before));
    vector_keep_part(widths, part);
    return NULL;
}

struct error *diff_graph_lay_out(const struct diff_graph *graph, struct diff_layout *layout,
                                 struct warnings *warnings)
{
    CLEANUP(vector_deinit) struct vector first = {0};
    CLEANUP(vector_deinit) struct vector second = {0};
    if (graph->is_split) {
        TRY(widths_of_part(graph, PART_POSITIVE, &first));
        TRY(widths_of_part(graph, PART_NEGATIVE, &second));
    } else {
        TRY(widths_of_both(graph, &first));
    }
    double widest = (double)fmaxl(vector_norm(&first), vector_norm(&second));
    layout->full_value = fmax(widest > 0 ? widest : 1, graph->min_full_value);
    layout->tree_count = graph->is_split ? 2 : 1;
    struct tree_options limits =
        svg_tree_options(graph->style, graph->view->sort, layout->full_value, layout->tree_count);
    for (size_t i = 0; i < layout->tree_count; i++) {
        tree_build(&layout->trees[i], graph->dict, i ? &second : &first, &limits);
        svg_warn_of_omissions(&layout->trees[i], warnings);
    }
    return NULL;
}

void diff_layout_deinit(struct diff_layout *layout)
{
    tree_deinit(&layout->trees[0]);
    tree_deinit(&layout->trees[1]);
}

struct diff_painter {
    const struct diff_graph *graph;
    const struct tree *tree;
    struct svg_units units;
    double total;                   // that changes are a share of
    struct box_sum *before, *after; // by box
    double part_sign;               // in a split graph: 1 for what grew, -1 for what shrank
    uint32_t *change_of_stack;      // with a verdict: a place in its changes, plus one
    struct buffer heading;
};

static void diff_painter_deinit(struct diff_painter *painter)
{
    free(painter->before);
    free(painter->after);
    free(painter->change_of_stack);
    buffer_deinit(&painter->heading);
}

static void add_amount(struct buffer *text, const struct diff_painter *painter, double amount)
{
    // Means have more decimals than anyone can use.
    amount = fabs(amount) >= 1000 ? round(amount) : amount;
    svg_print_amount(text, &painter->units, (union value){.floating = amount}, true);
}

// Adds "120 samples → 150 samples: +30 samples, +25.0%, +3.0% of the total". Returns that share.
static double add_change(struct buffer *text, const struct diff_painter *painter, double before,
                         double after)
{
    double from = painter->graph->is_negated ? after : before;
    double to = painter->graph->is_negated ? before : after;
    double delta = fabs(to - from) > 1e-12 * from ? to - from : 0;
    add_amount(text, painter, from);
    buffer_add_text(text, " → ");
    add_amount(text, painter, to);
    if (delta == 0) {
        buffer_add_text(text, ": no change");
        return 0;
    }
    buffer_add_text(text, delta > 0 ? ": +" : ": ");
    add_amount(text, painter, delta);
    buffer_add_text(text, ", ");
    amount_print_growth(text, from, to);
    buffer_add_text(text, ", ");
    amount_print_change(text, delta / painter->total);
    buffer_add_text(text, " of the total");
    return delta / painter->total;
}

// `own_share` and `share` are the box's change without and with its callees.
static struct colour paint_finding(const struct diff_painter *painter, const struct box *box,
                                   double own_share, double share, struct buffer *tooltip)
{
    const struct verdict *verdict = painter->graph->verdict;
    uint32_t place = painter->change_of_stack[box->stack];
    const struct change *change = place ? &verdict->changes.items[place - 1] : NULL;
    double sign = painter->graph->is_negated ? -1 : 1;
    if (!change ||
        (change->kind == FEATURE_INCLUSIVE ? share : own_share) * sign * change->estimate.delta <=
            0) {
        buffer_add_text(tooltip, verdict->has_too_few_runs ? "\nuntested"
                                                           : "\nno significant change starts here");
        return colour_of_change(0);
    }
    struct prose prose = {verdict, tooltip};
    buffer_add_text(tooltip, "\nsignificant: ");
    prose_function(&prose, change->function);
    buffer_add_text(tooltip, ", ");
    prose_scope(&prose, change);
    buffer_add_text(tooltip, ": ");
    prose_sized_change(&prose, &change->estimate);
    double size = fmax(fabs(change->estimate.delta) / verdict->total.before, FAINTEST_FINDING);
    return colour_of_change(copysign(size, sign * change->estimate.delta));
}

static struct colour paint(void *arg, uint32_t id, struct buffer *tooltip)
{
    const struct diff_painter *painter = arg;
    const struct box *box = &painter->tree->boxes.items[id];
    struct box_sum before = painter->before[id], after = painter->after[id];
    buffer_add_char(tooltip, '(');
    if (painter->part_sign != 0) {
        add_amount(tooltip, painter, box->total.floating);
        buffer_printf(tooltip, " %s)\nwith callees: ", painter->part_sign > 0 ? "gained" : "lost");
    }
    double share = add_change(tooltip, painter, before.total, after.total);
    buffer_add_text(tooltip, painter->part_sign != 0 ? "\nitself: " : ")\nitself: ");
    double own_share = add_change(tooltip, painter, before.self, after.self);
    if (painter->graph->verdict)
        return paint_finding(painter, box, own_share, share, tooltip);
    if (painter->part_sign != 0)
        share = painter->part_sign * box->total.floating / painter->total;
    return colour_of_change(share);
}

static struct svg_graph painter_start(struct diff_painter *painter, const struct diff_graph *graph,
                                      const struct diff_layout *layout, size_t which)
{
    const struct tree *tree = &layout->trees[which];
    double before = (double)vector_norm(graph->is_negated ? graph->after : graph->before);
    *painter = (struct diff_painter){
        .graph = graph,
        .tree = tree,
        .total = before > 0 ? before : layout->full_value,
        .before = tree_sum(tree, graph->dict, graph->before),
        .after = tree_sum(tree, graph->dict, graph->after),
        .change_of_stack = graph->verdict ? verdict_mark_stacks(graph->verdict) : NULL,
    };
    svg_units_init(&painter->units, graph->style, graph->after);
    if (!graph->is_split)
        return (struct svg_graph){tree, NULL, paint, painter};
    painter->part_sign = which == GREW ? 1 : -1;
    buffer_add_text(&painter->heading, which == GREW ? "Grew by " : "Shrank by ");
    add_amount(&painter->heading, painter, tree_total(tree));
    return (struct svg_graph){tree, buffer_c_str(&painter->heading), paint, painter};
}

static void explain(const struct diff_graph *graph, struct svg_page *page)
{
    page->title = "Differential Flame Graph";
    page->legend = (struct svg_legend){.blue = "less", .red = "more"};
    page->width_meaning =
        graph->is_split
            ? "Width is how much a stack grew (first graph) or shrank (second), on one scale."
            : "Width is the mean of before and after, so new and vanished code both show.";
    if (graph->verdict) {
        page->colour_meaning = "Only significant changes have colour: red grew and blue shrank.";
        return;
    }
    page->colour_meaning =
        "Red grew and blue shrank, callees included, by a share of the whole profile.";
    page->remark = "Nothing here is tested, so any change may be noise. Given several runs a side, "
                   "scorch compare says which changes are real.";
}

void diff_graph_write(const struct diff_graph *graph, const struct diff_layout *layout,
                      struct output *output)
{
    CLEANUP(diff_painter_deinit) struct diff_painter first = {0};
    CLEANUP(diff_painter_deinit) struct diff_painter second = {0};
    struct svg_graph drawings[COUNT_OF(layout->trees)];
    for (size_t i = 0; i < layout->tree_count; i++)
        drawings[i] = painter_start(i ? &second : &first, graph, layout, i);

    struct svg_style style = *graph->style;
    CLEANUP(buffer_deinit) struct buffer headline = {0};
    if (graph->verdict && !style.subtitle) {
        prose_headline(&(struct prose){graph->verdict, &headline});
        style.subtitle = buffer_c_str(&headline);
    }
    struct svg_page page = {
        .style = &style,
        .dict = graph->dict,
        .view = graph->view,
        .graphs = drawings,
        .graph_count = layout->tree_count,
        .metric = graph->after->metric,
        .full_value = layout->full_value,
    };
    explain(graph, &page);
    svg_write(&page, output);
}
