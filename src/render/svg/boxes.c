#include "render/svg/boxes.h"

#include "render/svg/palette.h"
#include "render/svg/xml.h"
#include "text/utf8.h"

enum {
    MIN_LABEL_COLUMNS = 3, // a character and the two dots
};

// The longest start of `text` that fits.
static struct str text_fit(struct str text, size_t columns)
{
    struct str rest = text;
    for (struct str next = rest; next.len; rest = next) {
        utf8_take(&next);
        size_t needed = utf8_width(str_drop_last(rest, next.len));
        if (needed > columns)
            break;
        columns -= needed;
    }
    return str_drop_last(text, rest.len);
}

// script.js fits labels in the same way after a zoom.
static void print_label(struct buffer *markup, const struct svg_style *style, struct str name,
                        double width, struct buffer *scratch)
{
    double room = (width - SVG_LABEL_INSET) / (style->font_size * style->font_width);
    if (room < MIN_LABEL_COLUMNS)
        return;
    size_t columns = (size_t)fmin(room, UINT32_MAX);
    scratch->len = 0;
    utf8_add_printable(scratch, name);
    struct str label = buffer_str(scratch);
    bool is_cut = text_fit(label, columns).len < label.len;
    xml_add_text(markup, is_cut ? text_fit(label, columns - 2) : label);
    if (is_cut)
        buffer_add_text(markup, "..");
}

// In hundredths of a pixel. Edges are rounded, not widths, so that neighbours meet.
static long x_of_value(const struct svg_page *page, double value)
{
    double width = page->style->width - 2 * SVG_MARGIN;
    return lround(100 * (SVG_MARGIN + width * fmin(1, value / page->full_value)));
}

static inline void print_number(struct buffer *markup, struct printed_number *last, const char *key,
                                long hundredths)
{
    size_t start = markup->len;
    VEC_RESERVE(markup, sizeof last->text);
    if (last->len && last->hundredths == hundredths) {
        memcpy(markup->items + start, last->text, sizeof last->text); // a fixed size needs no call
        markup->len += last->len;
        return;
    }
    xml_add_hundredths(markup, key, hundredths);
    last->hundredths = hundredths;
    last->len = markup->len - start;
    memcpy(last->text, markup->items + start, sizeof last->text);
}

static void print_shape(struct buffer *markup, struct box_printer *printer, const struct box *box,
                        struct colour colour, struct str name, struct buffer *scratch)
{
    const struct svg_style *style = printer->page->style;
    const struct tree *tree = printer->graph->tree;
    long left = x_of_value(printer->page, box->start);
    long right = x_of_value(printer->page, box->start + value_as_float(box->total, tree->is_float));
    uint32_t row = style->is_inverted ? box->depth : tree->depth - box->depth;
    double top = printer->top + (double)row * style->row_height;
    double height = style->row_height - 1;

    buffer_add_text(markup, "<rect");
    print_number(markup, &printer->x, "x", left);
    print_number(markup, &printer->y[row % REMEMBERED_ROWS], "y", lround(100 * top));
    print_number(markup, &printer->width, "width", right - left);
    print_number(markup, &printer->height, "height", lround(100 * height));
    buffer_add_text(markup, " fill=\"");
    colour_print(markup, colour);
    buffer_add_text(markup, "\"/><text");
    print_number(markup, &printer->label_x, "x", left + 100L * SVG_LABEL_INSET);
    print_number(markup, &printer->label_y[row % REMEMBERED_ROWS], "y",
                 100 * lround(top + height / 2 + style->font_size * 0.32));
    buffer_add_char(markup, '>');
    print_label(markup, style, name, (double)(right - left) / 100, scratch);
    buffer_add_text(markup, "</text>");
}

void box_print(struct buffer *markup, struct box_printer *printer, uint32_t id,
               struct buffer *scratch)
{
    const struct svg_page *page = printer->page;
    const struct box *box = &printer->graph->tree->boxes.items[id];
    struct str marked_name = stack_dict_name(page->dict, box->name);
    struct str name = id ? name_without_mark(marked_name) : STR("all");
    struct box_attributes attributes = name_attributes_find(&page->style->attributes, marked_name);
    scratch->len = 0;
    struct colour colour = printer->graph->paint(printer->graph->arg, id, scratch);

    buffer_add_text(markup, attributes.is_link ? "<a" : "<g");
    buffer_add(markup, attributes.markup);
    buffer_add_text(markup, "><title>");
    if (attributes.title.len) {
        xml_add_text(markup, attributes.title);
    } else {
        xml_add_text(markup, name);
        buffer_add_char(markup, ' ');
        xml_add_lines(markup, buffer_str(scratch));
    }
    buffer_add_text(markup, "</title>");
    print_shape(markup, printer, box, colour, name, scratch);
    buffer_add_text(markup, attributes.is_link ? "</a>\n" : "</g>\n");
}
