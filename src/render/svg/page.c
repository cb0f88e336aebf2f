#include "render/svg/page.h"

#include <strings.h>

#include "base/memory.h"
#include "render/svg/captions.h"
#include "render/svg/palette.h"
#include "render/svg/script_data.h"
#include "render/svg/xml.h"
#include "text/shorten.h"
#include "text/utf8.h"

// The elements of a box.

// An attribute as it was last printed. A picture is mostly these, and they mostly repeat.
struct printed_number {
    long hundredths;
    size_t len; // 0 until it is printed
    char text[48];
};

enum { REMEMBERED_ROWS = 128 };

// Prints the boxes of one graph.
struct box_printer {
    const struct svg_page *page;
    const struct svg_graph *graph;
    double top; // of its rows

    struct printed_number x, width, height, label_x;
    struct printed_number y[REMEMBERED_ROWS], label_y[REMEMBERED_ROWS];
};

enum { MIN_LABEL_COLUMNS = 3 }; // a character and the two dots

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
    CLEANUP(buffer_deinit) struct buffer shorter = {0};
    if (label.len > columns) {
        shorten_name(&shorter, label, columns, "..");
        label = buffer_str(&shorter);
    }
    xml_add_text(markup, label);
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

// Adds a <g> that holds a <title>, a <rect> and a <text>. `scratch` is overwritten.
static void box_print(struct buffer *markup, struct box_printer *printer, uint32_t id,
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

// The page around the boxes. Its ids and classes are those of flamegraph.pl's SVG, which other
// tools look for.

// Made from shorten.js, script.js and page.css by the build.
extern const char svg_shorten_script[], svg_script[], svg_stylesheet[];

// Sizes and distances, as multiples of the font size.
#define TITLE_SIZE 1.42
#define CAPTION_SIZE 0.875
#define CAPTION_LEADING 1.35
#define LINE_HEIGHT 2.0

// Prose is narrower than the names that the style's font_width is meant for.
#define PROSE_WIDTH 0.92

struct writer {
    const struct svg_page *page;
    const struct svg_style *style;
    struct output *output;
    struct buffer markup;   // in UTF-8, and not yet given to `output`
    struct buffer captions; // plain text
    VEC(struct str) caption_lines;

    // From the top of the page.
    double graphs_top, graphs_bottom, captions_top, height;
};

static void writer_deinit(struct writer *writer)
{
    buffer_deinit(&writer->markup);
    buffer_deinit(&writer->captions);
    VEC_FREE(&writer->caption_lines);
}

static void writer_flush(struct writer *writer)
{
    const char *encoding = writer->style->encoding;
    if (encoding && strcasecmp(encoding, "UTF-8") != 0)
        xml_add_as_ascii(&writer->output->buffer, buffer_str(&writer->markup));
    else
        output_write(writer->output, buffer_str(&writer->markup));
    output_drain(writer->output);
    writer->markup.len = 0;
}

static double ems(const struct writer *writer, double count)
{
    return round(writer->style->font_size * count);
}

static double columns_width(const struct writer *writer, size_t columns)
{
    return (double)columns * writer->style->font_size * writer->style->font_width;
}

// SVG text doesn't wrap by itself.
static void wrap_captions(struct writer *writer)
{
    double width = writer->style->width - 2 * SVG_MARGIN;
    double columns = width / (columns_width(writer, 1) * CAPTION_SIZE * PROSE_WIDTH);
    for (struct str text = buffer_str(&writer->captions); text.len;) {
        struct str paragraph = str_take_until(&text, '\n');
        for (struct str line = str_take_word(&paragraph); line.len;) {
            struct str word = str_take_word(&paragraph);
            if (word.len && (double)utf8_width(str_between(line.ptr, str_end(word))) <= columns) {
                line = str_between(line.ptr, str_end(word));
            } else {
                VEC_PUSH(&writer->caption_lines, line);
                line = word;
            }
        }
    }
}

static double heading_height(const struct writer *writer, const struct svg_graph *graph)
{
    return graph->heading ? ems(writer, LINE_HEIGHT * 1.25) : 0;
}

static double graph_height(const struct writer *writer, const struct svg_graph *graph)
{
    return heading_height(writer, graph) + (graph->tree->depth + 1.0) * writer->style->row_height;
}

static void lay_out(struct writer *writer)
{
    const struct svg_page *page = writer->page;
    captions_print(&writer->captions, page);
    wrap_captions(writer);

    writer->graphs_top = ems(writer, writer->style->subtitle ? 3 + LINE_HEIGHT : 3);
    writer->graphs_bottom = writer->graphs_top;
    for (size_t i = 0; i < page->graph_count; i++)
        writer->graphs_bottom += graph_height(writer, &page->graphs[i]);
    writer->captions_top = writer->graphs_bottom + ems(writer, LINE_HEIGHT);
    double lines = (double)writer->caption_lines.len + (page->legend.red ? 1.25 : 0);
    writer->height = writer->captions_top + ems(writer, lines * CAPTION_LEADING + 1);
}

// `attributes` is markup.
static void write_text(struct writer *writer, const char *attributes, double x, double y,
                       struct str text)
{
    buffer_printf(&writer->markup, "<text%s%s x=\"%.0f\" y=\"%.0f\">", attributes[0] ? " " : "",
                  attributes, x, y);
    xml_add_text(&writer->markup, text);
    buffer_add_text(&writer->markup, "</text>\n");
}

static void write_gradient(struct writer *writer, const char *attributes,
                           const struct colour *colours, size_t count)
{
    buffer_printf(&writer->markup, "<linearGradient %s>", attributes);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&writer->markup, "<stop offset=\"%g\" stop-color=\"#%02x%02x%02x\"/>",
                      (double)i / (double)(count - 1), colours[i].red, colours[i].green,
                      colours[i].blue);
    buffer_add_text(&writer->markup, "</linearGradient>\n");
}

static void write_opening(struct writer *writer)
{
    const struct svg_style *style = writer->style;
    struct buffer *markup = &writer->markup;
    buffer_add_text(markup, "<?xml version=\"1.0\"");
    xml_add_attribute(markup, STR("encoding"), str_of(style->encoding ? style->encoding : "UTF-8"));
    buffer_printf(markup,
                  "?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
                  "xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
                  "width=\"%u\" height=\"%.0f\" viewBox=\"0 0 %u %.0f\" font-size=\"%g\"",
                  style->width, writer->height, style->width, writer->height, style->font_size);

    // As an attribute, and not in the stylesheet, a font's name can be nothing else.
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s, DejaVu Sans, sans-serif", style->font);
    xml_add_attribute(markup, STR("font-family"), buffer_str(&text));
    buffer_add_text(markup, ">\n");

    if (style->notes) {
        text.len = 0;
        buffer_printf(&text, "NOTES: %s", style->notes);
        xml_add_comment(markup, buffer_str(&text));
    }
    buffer_printf(markup, "<style><![CDATA[\n%s]]></style>\n", svg_stylesheet);
}

static void write_background(struct writer *writer)
{
    const char *name = writer->style->background;
    if (!name)
        name = writer->page->background;
    struct colour ends[] = {{252, 252, 252}, {252, 252, 252}};
    if (name)
        svg_background(name, &ends[0], &ends[1]);
    write_gradient(writer, "id=\"background\" x2=\"0\" y2=\"1\"", ends, COUNT_OF(ends));
    buffer_printf(&writer->markup,
                  "<rect width=\"%u\" height=\"%.0f\" fill=\"url(#background)\"/>\n",
                  writer->style->width, writer->height);
}

static void write_titles(struct writer *writer)
{
    const struct svg_style *style = writer->style;
    const char *title = style->title ? style->title : writer->page->title;
    AUTO_FREE char *attributes =
        memory_printf("id=\"title\" font-size=\"%g\"", style->font_size * TITLE_SIZE);
    write_text(writer, attributes, style->width / 2.0, ems(writer, LINE_HEIGHT),
               str_of(title ? title : captions_default_title(writer->page)));
    if (style->subtitle)
        write_text(writer, "id=\"subtitle\"", style->width / 2.0, ems(writer, 1.85 * LINE_HEIGHT),
                   str_of(style->subtitle));
}

// The script shows these, so a picture without it has no buttons that do nothing.
static void write_controls(struct writer *writer)
{
    double right = writer->style->width - SVG_MARGIN;
    double top = ems(writer, LINE_HEIGHT), bottom = writer->graphs_bottom + ems(writer, 1.3);
    write_text(writer, "id=\"unzoom\" class=\"hide\"", SVG_MARGIN, top, STR("Reset Zoom"));
    write_text(writer, "id=\"search\" class=\"hide\"", right - columns_width(writer, 4), top,
               STR("Search"));
    write_text(writer, "id=\"ignorecase\" class=\"hide\"", right, top, STR("ic"));
    write_text(writer, "id=\"details\"", SVG_MARGIN, bottom, STR(" "));
    write_text(writer, "id=\"hint\" class=\"hide\"", SVG_MARGIN, bottom,
               STR("Point at a box for its figures. Click to zoom."));
    write_text(writer, "id=\"matched\" class=\"hide\"", right, bottom, STR(" "));
}

// Returns where the scale ends.
static double write_legend_scale(struct writer *writer, double left, double baseline)
{
    struct colour stops[21];
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        stops[i] = colour_of_change(COLOUR_FULL_CHANGE * ((double)i / 10 - 1));
    write_gradient(writer, "id=\"scale\"", stops, COUNT_OF(stops));
    double width = ems(writer, 14), height = ems(writer, CAPTION_SIZE);
    buffer_printf(&writer->markup,
                  "<path d=\"M%.0f %.0fh%.0fv-%.0fh-%.0fz\" fill=\"url(#scale)\"/>\n", left,
                  baseline + 1, width, height, width);
    return left + width;
}

static void write_legend(struct writer *writer, double baseline)
{
    const struct svg_legend *legend = &writer->page->legend;
    double gap = columns_width(writer, 1), percent = 100 * COLOUR_FULL_CHANGE;
    AUTO_FREE char *blue = memory_printf("%s by %g%% of the total", legend->blue, percent);
    AUTO_FREE char *red = memory_printf("%s by %g%% of the total", legend->red, percent);
    double blue_width =
        columns_width(writer, utf8_width(str_of(blue))) * CAPTION_SIZE * PROSE_WIDTH;
    write_text(writer, "", SVG_MARGIN, baseline, str_of(blue));
    double right = write_legend_scale(writer, SVG_MARGIN + blue_width, baseline);
    write_text(writer, "", right + gap, baseline, str_of(red));
}

static void write_captions(struct writer *writer)
{
    const struct svg_style *style = writer->style;
    buffer_printf(
        &writer->markup,
        "<g id=\"captions\" font-size=\"%g\">\n<path class=\"rule\" d=\"M%d %.1fH%u\"/>\n",
        style->font_size * CAPTION_SIZE, SVG_MARGIN, writer->captions_top + 0.5,
        style->width - SVG_MARGIN);
    double leading = style->font_size * CAPTION_LEADING;
    double baseline = writer->captions_top + leading * 1.1;
    if (writer->page->legend.red) {
        write_legend(writer, baseline);
        baseline += leading * 1.25;
    }
    VEC_EACH (line, &writer->caption_lines) {
        write_text(writer, "", SVG_MARGIN, baseline, *line);
        baseline += leading;
    }
    buffer_add_text(&writer->markup, "</g>\n");
}

static void write_headings(struct writer *writer)
{
    double top = writer->graphs_top;
    for (size_t i = 0; i < writer->page->graph_count; i++) {
        const struct svg_graph *graph = &writer->page->graphs[i];
        if (graph->heading)
            write_text(writer, "class=\"heading\"", SVG_MARGIN, top + ems(writer, 1.8),
                       str_of(graph->heading));
        top += graph_height(writer, graph);
    }
}

static void write_frames(struct writer *writer)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    buffer_add_text(&writer->markup, "<g id=\"frames\">\n");
    double top = writer->graphs_top;
    for (size_t i = 0; i < writer->page->graph_count; i++) {
        const struct svg_graph *graph = &writer->page->graphs[i];
        struct box_printer printer = {
            .page = writer->page, .graph = graph, .top = top + heading_height(writer, graph)};
        for (uint32_t id = 0; id < graph->tree->boxes.len; id++) {
            box_print(&writer->markup, &printer, id, &scratch);
            writer_flush(writer);
        }
        top += graph_height(writer, graph);
    }
    buffer_add_text(&writer->markup, "</g>\n");
}

static void write_script(struct writer *writer)
{
    CLEANUP(buffer_deinit) struct buffer data = {0};
    script_data_print(&data, writer->page);
    buffer_add_text(&writer->markup, "<metadata id=\"scorch-data\">");
    // In parts, which stay in the processor's cache. No character is split at a comma.
    enum { PART_SIZE = 32 << 10 };
    for (struct str rest = str_trim_end(buffer_str(&data)); rest.len;) {
        const char *end =
            str_find_char(str_skip(rest, MIN(rest.len, (size_t)PART_SIZE)), ',') ?: str_end(rest);
        xml_add_text(&writer->markup, str_between(rest.ptr, end));
        rest = str_between(end, str_end(rest));
        writer_flush(writer);
    }
    buffer_printf(&writer->markup, "</metadata>\n<script><![CDATA[\n%s\n%s]]></script>\n",
                  svg_shorten_script, svg_script);
}

void svg_write(const struct svg_page *page, struct output *output)
{
    CLEANUP(writer_deinit) struct writer writer = {page, page->style, output};
    lay_out(&writer);
    write_opening(&writer);
    write_background(&writer);
    write_titles(&writer);
    write_controls(&writer);
    write_headings(&writer);
    write_frames(&writer);
    write_captions(&writer);
    write_script(&writer);
    buffer_add_text(&writer.markup, "</svg>\n");
    writer_flush(&writer);
}
