#include "render/text/amount.h"

#include "profile/profile.h"

struct scale {
    double size;
    const char *symbol;
};

static const struct scale time_scales[] = {{1, "ns"}, {1e3, "µs"}, {1e6, "ms"}, {1e9, "s"}, {0}};
static const struct scale byte_scales[] = {
    {1, "B"}, {0x1p10, "KiB"}, {0x1p20, "MiB"}, {0x1p30, "GiB"}, {0x1p40, "TiB"}, {0},
};

void amount_print_number(struct buffer *buffer, union value value, bool is_float)
{
    if (is_float && fabs(value.floating) >= 0.001 && fabs(value.floating) < 1e12)
        value.floating = round(value.floating * 1000) / 1000;
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    value_print(&plain, value, is_float);

    struct str text = buffer_str(&plain);
    const char *point = str_find_char(text, '.');
    size_t integer_len = point ? (size_t)(point - text.ptr) : text.len;
    for (size_t i = 0; i < text.len; i++) {
        if (i && i < integer_len && (integer_len - i) % 3 == 0 && char_is_digit(text.ptr[i - 1]))
            buffer_add_char(buffer, ',');
        buffer_add_char(buffer, text.ptr[i]);
    }
}

static void print_scaled(struct buffer *buffer, double number, const struct scale *scale)
{
    while (scale[1].size != 0 && fabs(number) >= scale[1].size * 0.9995)
        scale++;
    double scaled = number / scale->size;
    if (fabs(scaled) >= 99.95 || (scale->size == 1 && scaled == round(scaled)))
        amount_print_number(buffer, (union value){.floating = round(scaled)}, true);
    else
        buffer_printf(buffer, "%.*f", fabs(scaled) >= 9.995 ? 1 : 2, scaled);
    buffer_printf(buffer, " %s", scale->symbol);
}

void amount_print(struct buffer *buffer, union value value, bool is_float, const char *unit)
{
    if (!strcmp(unit, UNIT_NANOSECONDS)) {
        print_scaled(buffer, value_as_float(value, is_float), time_scales);
    } else if (!strcmp(unit, UNIT_BYTES)) {
        print_scaled(buffer, value_as_float(value, is_float), byte_scales);
    } else {
        amount_print_number(buffer, value, is_float);
        if (unit[0] && strcmp(unit, UNIT_COUNT) != 0)
            buffer_printf(buffer, " %s", unit);
    }
}

void amount_print_percent(struct buffer *buffer, double share)
{
    double percent = 100 * share, size = fabs(percent);
    if (size < 0.005)
        buffer_add_char(buffer, '0');
    else if (size >= 99.95 && isfinite(size))
        amount_print_number(buffer, (union value){.floating = round(percent)}, true);
    else
        buffer_printf(buffer, "%.*f", size < 0.095 ? 2 : 1, percent);
    buffer_add_char(buffer, '%');
}

void amount_print_change(struct buffer *buffer, double share)
{
    buffer_add_text(buffer, 100 * share >= 0.005 ? "+" : "");
    amount_print_percent(buffer, share);
}

void amount_print_growth(struct buffer *buffer, double before, double after)
{
    if ((before == 0) != (after == 0))
        buffer_add_text(buffer, before == 0 ? "new" : "gone");
    else
        amount_print_change(buffer, before == 0 ? 0 : (after - before) / before);
}
