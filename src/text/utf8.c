#include "text/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

static bool is_surrogate(uint32_t unit)
{
    return unit >= 0xd800 && unit < 0xe000;
}

uint32_t utf16_decode(uint32_t unit, uint32_t next)
{
    if (utf16_is_high_surrogate(unit) && is_surrogate(next) && !utf16_is_high_surrogate(next))
        return 0x10000 + ((unit & 0x3ff) << 10 | (next & 0x3ff));
    return is_surrogate(unit) ? UTF8_REPLACEMENT : unit;
}

uint32_t utf8_take(struct str *rest)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    struct str text = *rest;
    uint8_t lead = (uint8_t)text.ptr[0];
    *rest = str_skip(text, 1);
    if (lead < 0x80)
        return lead;

    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || size > text.len)
        return UTF8_REPLACEMENT;
    uint32_t character = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.ptr[i] & 0xc0) != 0x80)
            return UTF8_REPLACEMENT;
        character = character << 6 | (text.ptr[i] & 0x3f);
    }
    if (character < smallest[size] || character > 0x10ffff || is_surrogate(character))
        return UTF8_REPLACEMENT;
    *rest = str_skip(text, size);
    return character;
}

void utf8_add(struct buffer *buffer, uint32_t character)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int trailing = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_add_char(buffer, (char)(leads[trailing] | character >> 6 * trailing));
    while (trailing--)
        buffer_add_char(buffer, (char)(0x80 | (character >> 6 * trailing & 0x3f)));
}

// Bidirectional controls, which reorder the text after them, and line and paragraph separators.
static bool is_layout_control(uint32_t character)
{
    return character == 0x61c || character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void utf8_add_printable(struct buffer *buffer, struct str text)
{
    while (text.len) {
        uint32_t character = utf8_take(&text);
        if (utf8_is_control(character))
            buffer_printf(buffer, "\\x%02x", character);
        else if (is_layout_control(character))
            buffer_printf(buffer, "\\u%04x", character);
        else
            utf8_add(buffer, character);
    }
}

size_t colour_code_length(struct str text)
{
    if (!str_starts_with(text, "\033["))
        return 0;
    size_t end = 2;
    while (end < text.len && (char_is_digit(text.ptr[end]) || text.ptr[end] == ';'))
        end++;
    return end < text.len && text.ptr[end] == 'm' ? end + 1 : 0;
}

size_t utf8_length(struct str text)
{
    size_t count = 0;
    for (; text.len; count++)
        utf8_take(&text);
    return count;
}

// The process stays in the C locale, in which wcwidth knows only ASCII.
static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

static size_t character_width(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (character < 0x80)
        return 1;
    pthread_once(&once, load_utf8_locale);
    locale_t before = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

size_t utf8_width(struct str text)
{
    size_t width = 0;
    while (text.len)
        width += character_width(utf8_take(&text));
    return width;
}

struct str utf8_first(struct str text, size_t count)
{
    struct str rest = text;
    for (; rest.len && count; count--)
        utf8_take(&rest);
    return str_drop_last(text, rest.len);
}
