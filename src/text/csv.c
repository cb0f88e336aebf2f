#include "text/csv.h"

static bool starts_like_formula(struct str text)
{
    // Spreadsheets in East Asian locales take the full-width signs too, and some trim spaces.
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (str_starts_with(str_trim_start(text), signs[i]))
            return true;
    return str_starts_with(text, "\t") || str_starts_with(text, "\r");
}

void csv_add_text(struct buffer *buffer, struct str text)
{
    // Spreadsheets may split at semicolons and tabs too.
    bool needs_quotes = false;
    for (const char *special = ";,\"\r\n\t"; *special && !needs_quotes; special++)
        needs_quotes = str_find_char(text, *special) != NULL;
    if (needs_quotes)
        buffer_add_char(buffer, '"');
    if (starts_like_formula(text))
        buffer_add_char(buffer, '\'');
    while (str_find_char(text, '"')) {
        buffer_add(buffer, str_take_until(&text, '"'));
        buffer_add_text(buffer, "\"\"");
    }
    buffer_add(buffer, text);
    if (needs_quotes)
        buffer_add_char(buffer, '"');
}
