#include "render/svg/style.h"

#include <float.h>

#include "profile/samples.h"
#include "render/text/amount.h"

enum {
    // Browsers stop drawing near 32,767 pixels, and the headings and captions need some.
    MAX_ROWS_HEIGHT = 32000,
    // Listed for searching, at about ten bytes each.
    MAX_UNDRAWN_BOXES = 60000,
};

void svg_style_init(struct svg_style *style)
{
    *style = (struct svg_style){
        .font = "Verdana",
        .font_size = 12,
        .font_width = 0.59,
        .width = 1200,
        .row_height = 16,
        .min_width = {.amount = 0.1},
        .name_type = "Function:",
        .factor = 1,
    };
}

void svg_style_deinit(struct svg_style *style)
{
    name_attributes_deinit(&style->attributes);
}

bool svg_background(const char *name, struct colour *top, struct colour *bottom)
{
    static const struct {
        const char *name;
        struct colour top, bottom;
    } gradients[] = {
        {"yellow", {0xee, 0xee, 0xee}, {0xee, 0xee, 0xb0}},
        {"blue", {0xee, 0xee, 0xee}, {0xe0, 0xe0, 0xff}},
        {"green", {0xee, 0xf2, 0xee}, {0xe0, 0xff, 0xe0}},
        {"grey", {0xf8, 0xf8, 0xf8}, {0xe8, 0xe8, 0xe8}},
    };
    for (size_t i = 0; i < COUNT_OF(gradients); i++) {
        if (!strcmp(name, gradients[i].name)) {
            *top = gradients[i].top;
            *bottom = gradients[i].bottom;
            return true;
        }
    }
    return colour_parse(str_of(name), top) && colour_parse(str_of(name), bottom);
}

struct tree_options svg_tree_options(const struct svg_style *style, enum sort_order sort,
                                     double full_value, size_t graph_count)
{
    double full_width = style->min_width.is_percent ? 100 : style->width - 2 * SVG_MARGIN;
    size_t rows = MAX_ROWS_HEIGHT / graph_count / style->row_height;
    return (struct tree_options){
        .sort = sort,
        .min_value = full_value * style->min_width.amount / full_width,
        .max_depth = (uint32_t)MAX(rows, 2) - 1,
        .max_undrawn = MAX_UNDRAWN_BOXES / graph_count,
    };
}

void svg_units_init(struct svg_units *units, const struct svg_style *style,
                    const struct vector *vector)
{
    bool is_samples = vector_counts_samples(vector);
    bool is_count = !strcmp(vector->unit, UNIT_COUNT);
    *units = (struct svg_units){
        .unit = vector->unit,
        .factor = style->factor,
        .is_samples = is_samples,
    };
    // "samples" is flamegraph.pl's default, and must not become the name of nanoseconds.
    if (style->count_name && strcmp(style->count_name, METRIC_SAMPLES) != 0)
        units->word = style->count_name;
    else if (is_count)
        units->word = is_samples ? METRIC_SAMPLES : vector->metric;
}

void svg_print_amount(struct buffer *buffer, const struct svg_units *units, union value value,
                      bool is_float)
{
    if (units->factor != 1) {
        value.real = fmax(-DBL_MAX, fmin(DBL_MAX, value_as_float(value, is_float) * units->factor));
        is_float = true;
    }
    if (!units->word) {
        amount_print(buffer, value, is_float, units->unit);
        return;
    }
    amount_print_number(buffer, value, is_float);
    if (units->word[0])
        buffer_add_char(buffer, ' ');
    buffer_add_text(buffer, units->word);
}
