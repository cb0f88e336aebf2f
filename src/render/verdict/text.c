#include "render/text/table.h"
#include "render/verdict/prose.h"
#include "render/verdict/write.h"

static enum text_style outcome_style(enum outcome outcome)
{
    if (outcome == OUTCOME_SLOWER)
        return STYLE_BAD;
    return outcome == OUTCOME_FASTER ? STYLE_GOOD : STYLE_BOLD;
}

static void add_change(const struct prose *prose, const struct change *change, size_t rank,
                       bool has_colour)
{
    const struct verdict *verdict = prose->verdict;
    const struct estimate *estimate = &change->estimate;
    struct buffer *out = prose->out;
    enum text_style style = estimate->delta > 0 ? STYLE_BAD : STYLE_GOOD;
    buffer_printf(out, "%3zu. ", rank);
    styled_print(out, stack_dict_name(&verdict->set->dict, change->function),
                 estimate->is_significant ? style : STYLE_BOLD, has_colour);
    buffer_add_text(out, ": ");
    prose_sized_change(prose, estimate);
    buffer_add_text(out, "\n     ");
    prose_signed_amount(prose, estimate->delta);
    buffer_add_text(out, ", ");
    prose_scope(prose, change);
    buffer_add_text(out, ": ");
    prose_before_and_after(prose, estimate);
    buffer_add_text(out, "\n     via ");
    prose_call_path(prose, change);
    buffer_add_char(out, '\n');
}

static void add_remarks(const struct verdict *verdict, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer remarks = {0};
    prose_remarks(&(struct prose){verdict, &remarks});
    for (struct str rest = buffer_str(&remarks); rest.len;)
        paragraph_print(out, str_take_until(&rest, '\n'), 0, 0);
}

void verdict_print_text(const struct verdict *verdict, bool has_colour, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer headline = {0};
    prose_headline(&(struct prose){verdict, &headline});
    styled_print(out, buffer_str(&headline), outcome_style(verdict->outcome), has_colour);
    buffer_add_text(out, "\n\n");

    struct prose prose = {verdict, out};
    const change_list *list;
    const char *heading = prose_list_heading(&prose, &list);
    if (heading) {
        buffer_printf(out, "%s\n", heading);
        for (size_t i = 0; i < MIN(list->len, MAX_LISTED); i++)
            add_change(&prose, &list->items[i], i + 1, has_colour);
        buffer_add_char(out, '\n');
        prose_left_out(&prose, list);
    }
    if (verdict->moves.len) {
        buffer_add_text(out, MOVES_HEADING "\n");
        prose_moves(&prose, "  ");
        buffer_add_char(out, '\n');
    }
    prose_totals(&prose, "");
    buffer_add_char(out, '\n');
    add_remarks(verdict, out);
    out->len--; // no empty line ends it
}
