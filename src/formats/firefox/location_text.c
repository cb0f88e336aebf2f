#include "formats/firefox/location_text.h"

#include "base/number.h"
#include "formats/common/lines.h"

// Takes `sign` and the digits after it off the end of `text`.
static bool take_last_number(struct str *text, char sign, uint32_t *number)
{
    size_t start = text->len;
    while (start && char_is_digit(text->ptr[start - 1]))
        start--;
    int64_t whole;
    if (!start || text->ptr[start - 1] != sign ||
        !number_parse_int(str_skip(*text, start), &whole) || whole > UINT32_MAX)
        return false;
    *number = (uint32_t)whole;
    *text = str_first(*text, start - 1);
    return true;
}

static bool parse_native(struct str text, struct location_text *parsed)
{
    const char *mark = text_find_last(text, " (in ");
    if (!mark)
        return false;
    struct str rest = str_between(mark + strlen(" (in "), str_end(text));
    if (!str_find_char(rest, ')'))
        return false;
    *parsed = (struct location_text){str_between(text.ptr, mark)};
    parsed->library = str_take_until(&rest, ')');
    if (str_starts_with(rest, " (") && str_ends_with(rest, ")")) {
        parsed->file = str_skip(str_drop_last(rest, 1), 2);
        take_last_number(&parsed->file, ':', &parsed->line);
        return true;
    }
    return !rest.len || str_starts_with(rest, " + ");
}

static bool parse_script(struct str text, struct location_text *parsed)
{
    *parsed = (struct location_text){STR("")};
    uint32_t source;
    struct str shorter = str_drop_last(text, str_ends_with(text, "]"));
    if (shorter.len < text.len && take_last_number(&shorter, '[', &source))
        text = shorter;
    const char *mark = text_find_last(text, " (");
    if (mark && str_ends_with(text, ")")) {
        parsed->function = str_between(text.ptr, mark);
        text = str_between(mark + strlen(" ("), str_end(text) - 1);
    }
    if (!take_last_number(&text, ':', &parsed->line))
        return false;
    take_last_number(&text, ':', &parsed->line);      // that was the column
    const char *arrow = text_find_last(text, " -> "); // scripts that load one another
    parsed->file = arrow ? str_between(arrow + strlen(" -> "), str_end(text)) : text;
    return parsed->file.len || parsed->function.len;
}

struct location_text location_text_parse(struct str text)
{
    struct location_text parsed;
    if (parse_native(text, &parsed) || parse_script(text, &parsed))
        return parsed;
    return (struct location_text){text};
}
