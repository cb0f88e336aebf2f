#include "formats/csv_field.h"

void csv_add_text(struct buffer *buffer, struct str text)
{
    bool needs_quotes = false;
    for (size_t i = 0; i < text.len; i++)
        needs_quotes |= str_find_char(STR("\",\r\n"), text.ptr[i]) != NULL;
    if (needs_quotes)
        buffer_add_char(buffer, '"');
    if (text.len && str_find_char(STR("=+-@\t\r"), text.ptr[0]))
        buffer_add_char(buffer, '\'');
    for (size_t i = 0; i < text.len; i++)
        buffer_add_repeated(buffer, text.ptr[i], text.ptr[i] == '"' ? 2 : 1);
    if (needs_quotes)
        buffer_add_char(buffer, '"');
}
