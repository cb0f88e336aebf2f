#include "render/verdict/prose.h"
#include "render/verdict/write.h"

static void add_row(const struct prose *prose, const struct change *change)
{
    const struct estimate *estimate = &change->estimate;
    struct buffer *out = prose->out;
    buffer_add_text(out, "| ");
    prose_function(prose, change->function);
    buffer_add_text(out, ", ");
    prose_scope(prose, change);
    buffer_add_text(out, " | ");
    prose_share(prose, estimate->delta);
    buffer_add_text(out, " | ");
    if (estimate->is_significant) {
        prose_interval(prose, estimate);
        buffer_add_text(out, verdict_counts(prose->verdict, estimate) ? "" : ", could be drift");
    } else {
        buffer_add_text(out, "untested");
    }
    buffer_add_text(out, " | ");
    prose_before_and_after(prose, estimate);
    buffer_add_text(out, " | ");
    prose_call_path(prose, change);
    buffer_add_text(out, " |\n");
}

void verdict_print_markdown(const struct verdict *verdict, struct buffer *out)
{
    struct prose prose = {verdict, out, .is_markdown = true};
    buffer_add_text(out, "### ");
    prose_headline(&prose);
    buffer_add_text(out, "\n\n");

    const change_list *list;
    const char *heading = prose_list_heading(&prose, &list);
    if (heading) {
        buffer_printf(out,
                      "**%s**\n\n"
                      "| function | of the total | %g%% interval | before → after | via |\n"
                      "|---|--:|---|---|---|\n",
                      heading, prose_confidence(&prose));
        struct prose cells = {verdict, out, .is_markdown = true, .is_in_table = true};
        for (size_t i = 0; i < MIN(list->len, MAX_LISTED); i++)
            add_row(&cells, &list->items[i]);
        buffer_add_char(out, '\n');
        prose_left_out(&prose, list);
    }
    if (verdict->moves.len) {
        buffer_add_text(out, "**" MOVES_HEADING "**\n\n");
        prose_moves(&prose, "- ");
        buffer_add_text(out, "\n**Totals**\n\n");
    }
    prose_totals(&prose, "- ");
    buffer_add_char(out, '\n');
    prose_remarks(&prose);
    out->len--; // no empty line ends it
}
