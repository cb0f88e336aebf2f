#include "render/text/table.h"

#include "base/memory.h"
#include "text/utf8.h"

enum {
    COLUMN_GAP = 2,
    WIDEST_COLUMN = 120, // a wider cell sticks out, and doesn't widen every other row
};

void styled_print(struct buffer *buffer, struct str text, enum text_style style, bool has_colour)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_BAD] = "1;31", [STYLE_GOOD] = "1;34"};
    bool is_styled = has_colour && style != STYLE_PLAIN && text.len;
    if (is_styled)
        buffer_printf(buffer, "\033[%sm", codes[style]);
    utf8_add_printable(buffer, text);
    if (is_styled)
        buffer_add_text(buffer, "\033[0m");
}

void paragraph_print(struct buffer *buffer, struct str text, size_t first_indent, size_t indent)
{
    enum { LINE_WIDTH = 80 };
    CLEANUP(buffer_deinit) struct buffer printable = {0};
    utf8_add_printable(&printable, text);
    struct str rest = buffer_str(&printable);
    size_t column = 0;
    for (struct str word; (word = str_take_word(&rest)).len;) {
        size_t spaces = column ? 1 : first_indent, width = utf8_width(word);
        if (column && column + spaces + width > LINE_WIDTH) {
            buffer_add_char(buffer, '\n');
            column = 0;
            spaces = indent;
        }
        buffer_add_repeated(buffer, ' ', spaces);
        buffer_add(buffer, word);
        column += spaces + width;
    }
    buffer_add_char(buffer, '\n');
}

struct buffer *table_cell(struct table *table, enum text_style style)
{
    VEC_PUSH(&table->cells, {table->text.len, style});
    return &table->text;
}

void table_add_headings(struct table *table, const char *const *headings)
{
    for (size_t column = 0; table->alignment[column]; column++)
        buffer_add_text(table_cell(table, STYLE_BOLD), headings[column]);
}

static struct str table_text(const struct table *table, size_t cell)
{
    size_t end = cell + 1 < table->cells.len ? table->cells.items[cell + 1].start : table->text.len;
    return str_skip(str_first(buffer_str(&table->text), end), table->cells.items[cell].start);
}

static size_t printed_width(struct str text, struct buffer *scratch)
{
    scratch->len = 0;
    utf8_add_printable(scratch, text);
    return utf8_width(buffer_str(scratch));
}

// `output` is drained after each row, unless it is NULL.
static void print_rows(const struct table *table, struct buffer *out, struct output *output)
{
    size_t columns = strlen(table->alignment);
    if (!columns)
        return;
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    AUTO_FREE size_t *widths = NEW(size_t, columns);
    for (size_t cell = 0; cell < table->cells.len; cell++) {
        size_t width = printed_width(table_text(table, cell), &scratch);
        if (width <= WIDEST_COLUMN)
            widths[cell % columns] = MAX(widths[cell % columns], width);
    }

    size_t owed = 0; // spaces wait for text to follow, so that no line ends in them
    for (size_t cell = 0; cell < table->cells.len; cell++) {
        size_t column = cell % columns;
        struct str text = table_text(table, cell);
        size_t width = printed_width(text, &scratch), padding = MAX(widths[column], width) - width;
        bool pads_before = table->alignment[column] == 'r';
        owed += pads_before ? padding : 0;
        if (text.len) {
            buffer_add_repeated(out, ' ', owed);
            styled_print(out, text, table->cells.items[cell].style, table->has_colour);
            owed = 0;
        }
        owed += (pads_before ? 0 : padding) + COLUMN_GAP;
        if (column + 1 == columns) {
            buffer_add_char(out, '\n');
            if (output)
                output_drain(output);
            owed = 0;
        }
    }
}

void table_write(const struct table *table, struct output *output)
{
    print_rows(table, &output->buffer, output);
}

void table_print(const struct table *table, struct buffer *out)
{
    print_rows(table, out, NULL);
}

void table_deinit(struct table *table)
{
    buffer_deinit(&table->text);
    VEC_FREE(&table->cells);
}
