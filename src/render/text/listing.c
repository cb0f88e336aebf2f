#include "render/text/listing.h"

#include <inttypes.h>

#include "render/text/amount.h"
#include "render/text/table.h"
#include "text/utf8.h"

enum { TAB_WIDTH = 8 };

// A line that has this share of its function stands out.
static const double HOT_SHARE = 0.1;

static void add_amount(struct table *table, const struct vector *vector, union value value,
                       enum text_style style)
{
    struct buffer *cell = table_cell(table, style);
    if (!value_is_zero(value, vector->is_float))
        amount_print(cell, value, vector->is_float, vector->unit);
}

void listing_print_text(struct str whole, struct buffer *cell)
{
    struct str text = utf8_first(whole, LONGEST_LINE);
    for (size_t i = 0, start = cell->len; i < text.len; i++) {
        if (text.ptr[i] == '\t')
            buffer_add_repeated(cell, ' ', TAB_WIDTH - (cell->len - start) % TAB_WIDTH);
        else
            buffer_add_char(cell, text.ptr[i]);
    }
    buffer_add_text(cell, text.len < whole.len ? "..." : "");
}

// Returns the buffer for the row's text.
static struct buffer *add_row(const struct source_listing *listing, struct table *table,
                              struct line_cost cost)
{
    bool is_float = listing->vector->is_float;
    double total = fabs(value_as_float(cost.total, is_float));
    bool is_hot =
        total > 0 && total >= HOT_SHARE * fabs(value_as_float(listing->function->total, is_float));
    enum text_style style = is_hot ? STYLE_BOLD : STYLE_PLAIN;
    add_amount(table, listing->vector, cost.self, style);
    add_amount(table, listing->vector, cost.total, style);
    struct buffer *cell = table_cell(table, STYLE_DIM);
    if (cost.line)
        buffer_printf(cell, "%" PRIu32, cost.line);
    cell = table_cell(table, style);
    listing_print_text(source_file_line(listing->source, cost.line), cell);
    return cell;
}

static void choose_plain_lines(const struct source_listing *listing, uint64_t first, uint64_t end,
                               id_list *lines)
{
    end = MIN(end, (uint64_t)listing->source->lines.len + 1);
    for (uint64_t line = first; line < end; line++) {
        if (line == first + CONTEXT_LINES && end - first > LONGEST_GAP) {
            VEC_PUSH(lines, LISTING_GAP);
            line = end - CONTEXT_LINES;
        }
        VEC_PUSH(lines, (uint32_t)line);
    }
}

void listing_choose_lines(const struct source_listing *listing, id_list *lines)
{
    const struct annotated_function *function = listing->function;
    uint64_t next = 0;
    VEC_EACH (cost, &function->lines) {
        if (!cost->line)
            continue;
        if (!next && function->start_line && function->start_line <= cost->line)
            next = function->start_line;
        else if (!next)
            next = cost->line - MIN(cost->line - 1, (uint32_t)CONTEXT_LINES);
        choose_plain_lines(listing, next, cost->line, lines);
        if (next <= cost->line)
            VEC_PUSH(lines, cost->line);
        next = (uint64_t)cost->line + 1;
    }
    if (!next)
        return;
    uint64_t last = source_file_function_end(listing->source, function->start_line, next - 1);
    while (last >= next && !source_file_line(listing->source, last).len)
        last--;
    choose_plain_lines(listing, next, last + 1, lines);
}

static void add_lines(const struct source_listing *listing, struct table *table)
{
    const __auto_type costs = &listing->function->lines;
    size_t next = 0;
    for (; next < costs->len && !costs->items[next].line; next++)
        buffer_add_text(add_row(listing, table, costs->items[next]), "(no line)");
    CLEANUP(id_list_deinit) id_list lines = {0};
    listing_choose_lines(listing, &lines);
    VEC_EACH (line, &lines) {
        if (*line == LISTING_GAP)
            buffer_add_text(add_row(listing, table, (struct line_cost){0}), "...");
        else if (next == costs->len || costs->items[next].line != *line)
            add_row(listing, table, (struct line_cost){*line});
        while (next < costs->len && costs->items[next].line == *line)
            add_row(listing, table, costs->items[next++]);
    }
}

static void print_cost(struct buffer *text, const struct source_listing *listing, union value value)
{
    const struct vector *vector = listing->vector;
    amount_print(text, value, vector->is_float,
                 value_is_zero(value, vector->is_float) ? UNIT_COUNT : vector->unit);
    double total = value_as_float(listing->whole, vector->is_float);
    if (total != 0)
        buffer_printf(text, " (%.1f%%)", 100 * value_as_float(value, vector->is_float) / total);
}

void listing_write(const struct source_listing *listing, bool has_colour, struct output *output)
{
    const struct annotated_function *function = listing->function;
    styled_print(&output->buffer, stack_dict_name(listing->dict, function->name), STYLE_BOLD,
                 has_colour);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s%s: self ", function->file ? " in " : "",
                  intern_get(&listing->dict->files, function->file).ptr);
    print_cost(&text, listing, function->self);
    buffer_add_text(&text, ", total ");
    print_cost(&text, listing, function->total);
    styled_print(&output->buffer, buffer_str(&text), STYLE_PLAIN, has_colour);
    buffer_add_char(&output->buffer, '\n');
    if (!VEC_LAST(&function->lines).line)
        return;

    CLEANUP(table_deinit) struct table table = table_of("rrrl", has_colour);
    table_add_headings(&table, (const char *[]){"self", "total", "line", ""});
    add_lines(listing, &table);
    table_write(&table, output);
}

void listing_put_json(const struct source_listing *listing, struct json_writer *json)
{
    const struct annotated_function *function = listing->function;
    bool is_float = listing->vector->is_float;
    json_begin_object(json, NULL);
    json_put_str(json, "name", stack_dict_name(listing->dict, function->name));
    json_put_str(json, "file", intern_get(&listing->dict->files, function->file));
    json_put_value(json, "self", function->self, is_float);
    json_put_value(json, "total", function->total, is_float);
    json_begin_array(json, "lines");
    VEC_EACH (cost, &function->lines) {
        json_begin_object(json, NULL);
        json_put_integer(json, "line", cost->line);
        json_put_value(json, "self", cost->self, is_float);
        json_put_value(json, "total", cost->total, is_float);
        if (cost->line && cost->line <= listing->source->lines.len)
            json_put_str(json, "text", source_file_line(listing->source, cost->line));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
