#include "formats/jfr/values.h"

#include "text/utf8.h"

enum encoding {
    STRING_NULL,
    STRING_EMPTY,
    STRING_POOLED,
    STRING_UTF8,
    STRING_CHARS,
    STRING_LATIN1
};

// Adds one of Java's 16-bit characters. `high` keeps the first half of a pair for the second.
static void add_java_char(struct buffer *text, uint32_t unit, uint32_t *high)
{
    uint32_t pending = *high ? utf16_decode(*high, unit) : 0;
    if (pending)
        utf8_add(text, pending);
    *high = utf16_is_high_surrogate(unit) ? unit : 0;
    if (!*high && pending <= UINT16_MAX)
        utf8_add(text, utf16_decode(unit, 0));
}

// The JVM's own UTF-8 spells each half of a surrogate pair in three bytes.
static void add_jvm_utf8(struct buffer *text, struct str bytes)
{
    uint32_t high = 0;
    for (const char *at; (at = str_find_char(bytes, '\xed')) && str_end(bytes) - at >= 3;) {
        buffer_add(text, str_between(bytes.ptr, at));
        add_java_char(text, 0xd000 | ((uint8_t)at[1] & 0x3fU) << 6 | ((uint8_t)at[2] & 0x3fU),
                      &high);
        bytes = str_between(at + 3, str_end(bytes));
    }
    buffer_add(text, bytes);
}

uint64_t jfr_string(struct cursor *in, struct buffer *text)
{
    uint8_t encoding = cursor_u8(in);
    if (encoding == STRING_POOLED)
        return jfr_number(in);
    if (encoding == STRING_CHARS) {
        uint32_t high = 0;
        for (uint64_t left = jfr_count(in); left; left--) {
            uint16_t unit = (uint16_t)jfr_number(in);
            if (text)
                add_java_char(text, unit, &high);
        }
    } else if (encoding == STRING_UTF8 || encoding == STRING_LATIN1) {
        struct str bytes = cursor_str(in, jfr_number(in));
        if (text && encoding == STRING_UTF8)
            add_jvm_utf8(text, bytes);
        for (size_t i = 0; text && encoding == STRING_LATIN1 && i < bytes.len; i++)
            utf8_add(text, (uint8_t)bytes.ptr[i]);
    } else if (encoding != STRING_NULL && encoding != STRING_EMPTY) {
        in->failed = true;
    }
    return 0;
}
