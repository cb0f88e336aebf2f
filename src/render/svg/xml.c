#include "render/svg/xml.h"

#include "base/number.h"
#include "text/utf8.h"

enum { PLAIN_IN_TEXT = 1, PLAIN_IN_ATTRIBUTE = 2, PLAIN_ANYWHERE = 3 }; // bits

static const uint8_t plainness[UINT8_MAX + 1] = {
    [' ' ... '!'] = PLAIN_ANYWHERE,  ['"'] = PLAIN_IN_TEXT,  ['#' ... '%'] = PLAIN_ANYWHERE,
    ['\'' ... ';'] = PLAIN_ANYWHERE, ['='] = PLAIN_ANYWHERE, ['?' ... '~'] = PLAIN_ANYWHERE,
};

static void add_special(struct buffer *buffer, uint32_t character)
{
    if (character == '&')
        buffer_add_text(buffer, "&amp;");
    else if (character == '<')
        buffer_add_text(buffer, "&lt;");
    else if (character == '>')
        buffer_add_text(buffer, "&gt;");
    else if (character == '"')
        buffer_add_text(buffer, "&quot;");
    else if (utf8_is_control(character))
        buffer_printf(buffer, "\\x%02x", character);
    else
        utf8_add(buffer, character == 0xfffe || character == 0xffff ? UTF8_REPLACEMENT : character);
}

// Nearly all text is plain, so one branch serves several characters.
static size_t count_plain(struct str text, unsigned place)
{
    const uint8_t *start = (const uint8_t *)text.ptr, *at = start, *end = start + text.len;
    while (end - at >= 4 &&
           place & plainness[at[0]] & plainness[at[1]] & plainness[at[2]] & plainness[at[3]])
        at += 4;
    while (at < end && place & plainness[*at])
        at++;
    return (size_t)(at - start);
}

static void add_escaped(struct buffer *buffer, struct str text, unsigned place)
{
    while (text.len) {
        size_t plain = count_plain(text, place);
        buffer_add(buffer, str_first(text, plain));
        text = str_skip(text, plain);
        if (text.len)
            add_special(buffer, utf8_take(&text));
    }
}

void xml_add_text(struct buffer *buffer, struct str text)
{
    add_escaped(buffer, text, PLAIN_IN_TEXT);
}

void xml_add_lines(struct buffer *buffer, struct str text)
{
    while (text.len) {
        xml_add_text(buffer, str_take_until(&text, '\n'));
        if (text.len)
            buffer_add_char(buffer, '\n');
    }
}

static void attribute_open(struct buffer *buffer, struct str key)
{
    buffer_add_char(buffer, ' ');
    buffer_add(buffer, key);
    buffer_add_text(buffer, "=\"");
}

void xml_add_attribute(struct buffer *buffer, struct str key, struct str value)
{
    attribute_open(buffer, key);
    add_escaped(buffer, value, PLAIN_IN_ATTRIBUTE);
    buffer_add_char(buffer, '"');
}

void xml_add_hundredths(struct buffer *buffer, const char *key, long hundredths)
{
    attribute_open(buffer, str_of(key));
    if (hundredths < 0)
        buffer_add_char(buffer, '-');
    value_print(buffer, (union value){.integer = labs(hundredths / 100)}, false);
    long rest = labs(hundredths % 100);
    char fraction[] = {'.', (char)('0' + rest / 10), (char)('0' + rest % 10)};
    if (rest)
        buffer_add_bytes(buffer, fraction, sizeof fraction - (rest % 10 == 0));
    buffer_add_char(buffer, '"');
}

void xml_add_comment(struct buffer *buffer, struct str text)
{
    buffer_add_text(buffer, "<!-- ");
    for (const char *dashes; (dashes = str_find(text, "--"));) {
        xml_add_lines(buffer, str_between(text.ptr, dashes + 1));
        buffer_add_char(buffer, ' ');
        text = str_between(dashes + 1, str_end(text));
    }
    xml_add_lines(buffer, text);
    buffer_add_text(buffer, " -->\n");
}

void xml_add_as_ascii(struct buffer *buffer, struct str markup)
{
    while (markup.len) {
        uint32_t character = utf8_take(&markup);
        if (character < 0x80)
            buffer_add_char(buffer, (char)character);
        else
            buffer_printf(buffer, "&#x%x;", character);
    }
}
