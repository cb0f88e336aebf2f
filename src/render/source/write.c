#include "render/source/write.h"

#include <inttypes.h>

#include "render/text/amount.h"
#include "render/text/listing.h"
#include "render/text/table.h"
#include "text/utf8.h"

// A line whose cost changed by this share of the function's stands out. A rule of thumb.
static const double NOTABLE_SHARE = 0.1;

// Means of counts have more digits than anyone can use.
static void print_mean(struct buffer *text, double mean, const char *unit)
{
    amount_print_float(text, fabs(mean) >= 100 ? round(mean) : round(10 * mean) / 10,
                       mean == 0 ? UNIT_COUNT : unit);
}

static void print_means(struct buffer *text, const char *name, double before, double after,
                        const char *unit)
{
    buffer_printf(text, "%s ", name);
    print_mean(text, before, unit);
    buffer_add_text(text, " → ");
    print_mean(text, after, unit);
    buffer_add_text(text, " (");
    amount_print_growth(text, before, after);
    buffer_add_char(text, ')');
}

static void print_either(struct buffer *text, const struct source_diff *diff, struct str base,
                         struct str new)
{
    bool has_base = diff->sides[SIDE_BASE].is_there, has_new = diff->sides[SIDE_NEW].is_there;
    buffer_add(text, has_base ? base : new);
    if (has_base && has_new && !str_equal(base, new))
        buffer_printf(text, " → %.*s", STR_ARGS(new));
}

static void write_heading(const struct source_diff *diff, const char *unit, bool has_colour,
                          struct buffer *out)
{
    const struct diff_side *base = &diff->sides[SIDE_BASE], *new = &diff->sides[SIDE_NEW];
    CLEANUP(buffer_deinit) struct buffer text = {0};
    print_either(&text, diff, base->name, new->name);
    styled_print(out, buffer_str(&text), STYLE_BOLD, has_colour);
    text.len = 0;
    buffer_add_text(&text, base->path.len || new->path.len ? " in " : "");
    print_either(&text, diff, base->path, new->path);
    styled_print(out, buffer_str(&text), STYLE_PLAIN, has_colour);
    buffer_add_char(out, '\n');
    text.len = 0;
    print_means(&text, "self", base->self, new->self, unit);
    print_means(&text, ", total", base->total, new->total, unit);
    if (diff->text == TEXT_SAME)
        buffer_add_text(&text, "; the source is the same");
    else if (diff->text == TEXT_UNKNOWN && base->has_text && new->has_text)
        buffer_add_text(&text, "; the source may have changed");
    styled_print(out, buffer_str(&text), STYLE_PLAIN, has_colour);
    buffer_add_char(out, '\n');
}

struct layout {
    struct table *table;
    const char *unit;
    double notable;
};

static void add_change(const struct layout *layout, double change)
{
    bool is_notable = fabs(change) >= layout->notable;
    struct buffer *cell = table_cell(layout->table, !is_notable  ? STYLE_DIM
                                                    : change > 0 ? STYLE_BAD
                                                                 : STYLE_GOOD);
    if (fabs(change) < 1e-6 * layout->notable)
        return;
    buffer_add_text(cell, change > 0 ? "+" : "");
    print_mean(cell, change, layout->unit);
}

static const struct diff_line no_line;

static void add_line(const struct layout *layout, const struct diff_line *base,
                     const struct diff_line *new, double change, char mark)
{
    const struct diff_line *sides[] = {base, new};
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct buffer *cell = table_cell(layout->table, STYLE_PLAIN);
        if (sides[side]->total > 0)
            print_mean(cell, sides[side]->total, layout->unit);
    }
    add_change(layout, change);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
        struct buffer *cell = table_cell(layout->table, STYLE_DIM);
        if (sides[side]->number)
            buffer_printf(cell, "%" PRIu32, sides[side]->number);
    }
    const struct diff_line *shown = base->has_text || !new->is_there ? base : new;
    struct buffer *cell = table_cell(layout->table, mark == ' ' ? STYLE_PLAIN : STYLE_BOLD);
    if (mark != ' ' || shown->text.len || !shown->number)
        buffer_printf(cell, "%c ", mark);
    listing_print_text(shown->number ? shown->text : STR("(no line)"), cell);
}

static double change_of(const struct diff_row *row)
{
    return row->sides[SIDE_NEW].total - row->sides[SIDE_BASE].total;
}

// As in any diff, all the old lines come first. A row's change stands at its last line.
static const struct diff_row *add_hunk(const struct layout *layout, const struct diff_row *first,
                                       const struct diff_row *end)
{
    const struct diff_row *after = first + 1;
    while (after < end && after->is_changed && !after->follows_gap)
        after++;
    for (const struct diff_row *row = first; row < after; row++)
        if (row->sides[SIDE_BASE].is_there)
            add_line(layout, &row->sides[SIDE_BASE], &no_line,
                     row->sides[SIDE_NEW].is_there ? 0 : change_of(row), '-');
    for (const struct diff_row *row = first; row < after; row++)
        if (row->sides[SIDE_NEW].is_there)
            add_line(layout, &no_line, &row->sides[SIDE_NEW], change_of(row), '+');
    return after;
}

void source_diff_write(const struct source_diff *diff, const char *unit, bool has_colour,
                       struct output *output)
{
    write_heading(diff, unit, has_colour, &output->buffer);
    if (!diff->rows.len)
        return;
    CLEANUP(table_deinit) struct table table = table_of("rrrrrl", has_colour);
    table_add_headings(&table, (const char *[]){"base", "new", "change", "-", "+", ""});
    struct layout layout = {&table, unit,
                            NOTABLE_SHARE *
                                fmax(diff->sides[SIDE_BASE].total, diff->sides[SIDE_NEW].total)};
    const struct diff_row *end = diff->rows.items + diff->rows.len;
    for (const struct diff_row *row = diff->rows.items; row < end;) {
        for (size_t column = 0; row->follows_gap && table.alignment[column]; column++)
            buffer_add_text(table_cell(&table, STYLE_DIM),
                            table.alignment[column + 1] ? "" : "...");
        if (row->is_changed) {
            row = add_hunk(&layout, row, end);
        } else {
            add_line(&layout, &row->sides[SIDE_BASE], &row->sides[SIDE_NEW], change_of(row), ' ');
            row++;
        }
    }
    table_write(&table, output);
}

static void put_side(const struct diff_side *side, const char *key, struct json_writer *json)
{
    if (!side->is_there) {
        json_put_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_put_str(json, "name", side->name);
    json_put_str(json, "file", side->path);
    json_put_float(json, "self", side->self);
    json_put_float(json, "total", side->total);
    json_end_object(json);
}

static void put_line(const struct diff_line *line, const char *key, struct json_writer *json)
{
    if (!line->is_there) {
        json_put_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_put_integer(json, "line", line->number);
    json_put_float(json, "self", line->self);
    json_put_float(json, "total", line->total);
    if (line->has_text)
        json_put_str(json, "text", utf8_first(line->text, LONGEST_LINE));
    json_end_object(json);
}

void source_diff_put_json(const struct source_diff *diff, struct json_writer *json)
{
    static const char *const words[] = {"unknown", "same", "changed"};
    json_begin_object(json, NULL);
    json_put_str(json, "name", diff->sides[diff->sides[SIDE_NEW].is_there].name);
    json_put_text(json, "source", words[diff->text]);
    for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
        put_side(&diff->sides[side], side_words[side], json);
    json_begin_array(json, "lines");
    VEC_EACH (row, &diff->rows) {
        json_begin_object(json, NULL);
        json_put_bool(json, "changed", row->is_changed);
        json_put_bool(json, "after_gap", row->follows_gap);
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            put_line(&row->sides[side], side_words[side], json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
