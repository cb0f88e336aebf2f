#include "render/svg/colour.h"

#include "base/number.h"
#include "base/value.h"

void colour_print(struct buffer *buffer, struct colour colour)
{
    const uint8_t channels[] = {colour.red, colour.green, colour.blue};
    buffer_add_text(buffer, "rgb(");
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        value_print(buffer, (union value){.integer = channels[i]}, false);
        buffer_add_char(buffer, i + 1 < COUNT_OF(channels) ? ',' : ')');
    }
}

static bool parse_channel(struct str text, uint8_t *channel)
{
    int64_t number;
    if (!number_parse_int(str_trim(text), &number) || number < 0 || number > UINT8_MAX)
        return false;
    *channel = (uint8_t)number;
    return true;
}

bool colour_parse(struct str text, struct colour *colour)
{
    uint64_t bits;
    if (text.len == 7 && text.ptr[0] == '#' && number_parse_hex(str_skip(text, 1), &bits)) {
        *colour = (struct colour){(uint8_t)(bits >> 16), (uint8_t)(bits >> 8), (uint8_t)bits};
        return true;
    }
    if (!str_starts_with(text, "rgb(") || !str_ends_with(text, ")"))
        return false;
    struct str rest = str_drop_last(str_skip(text, strlen("rgb(")), 1);
    return parse_channel(str_take_until(&rest, ','), &colour->red) &&
           parse_channel(str_take_until(&rest, ','), &colour->green) &&
           parse_channel(rest, &colour->blue);
}

static uint8_t blend(uint8_t from, uint8_t to, double part)
{
    return (uint8_t)lround(from + (to - from) * part);
}

struct colour colour_of_change(double share)
{
    // The ends are light enough for black labels.
    static const struct colour none = {226, 226, 226}, more = {240, 84, 44}, less = {56, 140, 226};
    struct colour end = share > 0 ? more : less;
    // The root lets a change of a few percent be seen on a scale that also holds large ones.
    double part = isnan(share) ? 0 : sqrt(fmin(1, fabs(share) / COLOUR_FULL_CHANGE));
    return (struct colour){blend(none.red, end.red, part), blend(none.green, end.green, part),
                           blend(none.blue, end.blue, part)};
}
