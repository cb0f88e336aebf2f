#include "render/svg/captions.h"

#include "base/number.h"
#include "base/setting.h"
#include "render/text/amount.h"

static bool page_is_chart(const struct svg_page *page)
{
    return page->graphs[0].tree->is_chart;
}

const char *captions_default_title(const struct svg_page *page)
{
    if (page_is_chart(page))
        return "Flame Chart";
    if (page->dict->has_estimated_stacks)
        return page->style->is_inverted ? "Icicle Graph (estimated)" : "Flame Graph (estimated)";
    return page->style->is_inverted ? "Icicle Graph" : "Flame Graph";
}

struct metric_meaning {
    const char *metric, *width, *activity;
};

static const struct metric_meaning *meaning_of_metric(const struct svg_page *page)
{
    static const struct metric_meaning meanings[] = {
        {"wall", "Width is the share of all threads' time, on a CPU or off it, not a call count.",
         "running or waiting"},
        {"off-cpu", "Width is the share of all threads' waiting time, not a call count.",
         "waiting"},
        {"lock", "Width is the share of the time spent waiting for locks.", "waiting"},
        {"lock-wait", "Width is the share of the time spent waiting for locks.", "waiting"},
        {"lock-blame", "Width is the share of the time that other threads waited for a lock.",
         "holding the lock"},
        {"allocations", "Width is the share of allocations, whatever their size.", "allocating"},
        {"temporary", "Width is the share of allocations that were freed at once.", "allocating"},
        {"Ir", "Width is the share of instructions executed, not a duration.", "running"},
        {NULL, "Width is the share of samples, not a duration or a call count.", "running"},
    };
    const struct metric_meaning *meaning = meanings;
    while (meaning->metric && !(page->metric && !strcmp(page->metric, meaning->metric)))
        meaning++;
    return meaning;
}

static void print_vertical_meaning(struct buffer *text, const struct svg_page *page)
{
    bool is_inverted = page->style->is_inverted;
    const char *activity = meaning_of_metric(page)->activity;
    if (page->view->reverse)
        buffer_printf(text, "The row next to \"all\" was %s, and %s each box are its callers.",
                      activity, is_inverted ? "below" : "above");
    else
        buffer_printf(text, "The %s box was %s, called by those %s it.",
                      is_inverted ? "bottom" : "top", activity, is_inverted ? "above" : "below");
}

static const char *horizontal_meaning(const struct svg_page *page)
{
    static const char *const by_order[] = {
        [SORT_NAME] = "Left to right is alphabetical, not time.",
        [SORT_VALUE] = "Left to right is widest first, not time.",
        [SORT_LINE] = "Left to right is source order, not time.",
        [SORT_TIME] = "Left to right is order of first appearance, not a timeline.",
    };
    if (page_is_chart(page))
        return "Left to right is the order of the samples, with no gaps for idle time.";
    return by_order[page->view->sort];
}

static void print_reading(struct buffer *text, const struct svg_page *page)
{
    buffer_printf(text, "How to read this: %s ",
                  page->width_meaning ? page->width_meaning : meaning_of_metric(page)->width);
    print_vertical_meaning(text, page);
    buffer_printf(text, " %s", horizontal_meaning(page));
    if (page->colour_meaning)
        buffer_printf(text, " %s", page->colour_meaning);
    buffer_add_char(text, '\n');
}

static void print_merging(struct buffer *text, const struct svg_page *page)
{
    const struct view *view = page->view;
    const char *by = merge_by_words[view->by];
    if (page_is_chart(page))
        buffer_printf(text, "Merging: only neighbours with the same %s merge", by);
    else
        buffer_printf(text, "Merging: one box per %s under each parent", by);

    buffer_printf(text, " (%s %s, %s %s, ", setting_name(SETTING_BY), by,
                  setting_name(SETTING_NAMES), name_style_words[view->names]);
    if (page_is_chart(page))
        buffer_printf(text, "%s).", setting_name(SETTING_FLAMECHART));
    else
        buffer_printf(text, "%s %s).", setting_name(SETTING_SORT), sort_order_words[view->sort]);

    if (view->merge_threads)
        buffer_printf(text, " Numbered threads are joined (%s).",
                      setting_name(SETTING_MERGE_THREADS));
    if (view->fold_recursion)
        buffer_printf(text, " Direct recursion is one box (%s).",
                      setting_name(SETTING_FOLD_RECURSION));
    if (view->reverse)
        buffer_printf(text, " Stacks are reversed (%s).", setting_name(SETTING_REVERSE));
    if (view->time.is_set || view->labels.len || view->focus.len || view->ignore.len)
        buffer_add_text(text, " Samples were filtered, and shares are of those that remain.");
    if (view->hide.len || view->show_from.len)
        buffer_add_text(text, " Some frames are hidden.");
    buffer_add_char(text, '\n');
}

static void print_boxes(struct buffer *text, uint64_t count)
{
    amount_print_number(text, (union value){.integer = (int64_t)count}, false);
    buffer_add_text(text, count == 1 ? " box" : " boxes");
}

static void print_share_ending(struct buffer *text, const struct svg_page *page,
                               struct omission omission)
{
    double percent = 100 * (omission.value / page->full_value);
    if (percent < 0.005)
        buffer_add_text(text, "; under 0.01%");
    else
        buffer_printf(text, "; %.2f%%", percent);
    buffer_printf(text, " of the total ends in %s.", omission.count == 1 ? "it" : "them");
}

static void print_omissions(struct buffer *text, const struct svg_page *page,
                            const struct svg_graph *graph)
{
    const struct tree *tree = graph->tree;
    const struct min_width *min_width = &page->style->min_width;
    buffer_add_text(text, "Too narrow to draw");
    if (graph->heading)
        buffer_printf(text, " in \"%s\"", graph->heading);
    buffer_add_text(text, ": ");
    if (tree->narrow.count) {
        print_boxes(text, tree->narrow.count);
        buffer_printf(text, " under %g%s (%s)", min_width->amount,
                      min_width->is_percent ? "%" : " px", setting_name(SETTING_MINWIDTH));
        print_share_ending(text, page, tree->narrow);
    } else {
        buffer_add_text(text, "nothing.");
    }

    if (tree->deep.count) {
        buffer_add_text(text, " Too deep to draw: ");
        print_boxes(text, tree->deep.count);
        buffer_printf(text, " in rows %u to %u", tree->depth + 1, tree->full_depth);
        print_share_ending(text, page, tree->deep);
    }
    if (tree->negative.count)
        buffer_printf(text, " Left out: %ju stack%s with a negative value.",
                      (uintmax_t)tree->negative.count, number_plural(tree->negative.count));
    buffer_add_char(text, '\n');
}

void captions_print(struct buffer *text, const struct svg_page *page)
{
    print_reading(text, page);
    if (page->dict->has_estimated_stacks)
        buffer_add_text(text, ESTIMATED_STACKS_NOTICE "\n");
    if (page->remark)
        buffer_printf(text, "%s\n", page->remark);
    print_merging(text, page);
    for (size_t i = 0; i < page->graph_count; i++)
        print_omissions(text, page, &page->graphs[i]);
}

void svg_warn_of_omissions(const struct tree *tree, struct warnings *warnings)
{
    if (tree->negative.count)
        warnings_add(warnings, WARNING_LOSS,
                     "left out %ju stack%s with a negative value, which a box can't show; "
                     "scorch calc 'neg(X)' X=FILE gives the negative part",
                     (uintmax_t)tree->negative.count, number_plural(tree->negative.count));
    if (tree->deep.count)
        warnings_add(warnings, WARNING_LOSS,
                     "drew %u of %u rows, since browsers can't show a taller picture; "
                     "try %s, %s, %s or a lower %s",
                     tree->depth, tree->full_depth, setting_name(SETTING_FOLD_RECURSION),
                     setting_name(SETTING_SHOW_FROM), setting_name(SETTING_REVERSE),
                     setting_name(SETTING_HEIGHT));
}
