#include "text/url.h"

#include "base/number.h"

struct str url_as_path(struct str url, struct buffer *scratch)
{
    if (!str_starts_with(url, "file:///"))
        return url;
    url = str_skip(url, strlen("file://"));
    if (!str_find_char(url, '%'))
        return url;
    for (scratch->len = 0; url.len;) {
        uint64_t byte;
        bool is_escape = url.ptr[0] == '%' && url.len >= 3 &&
                         number_parse_hex((struct str){url.ptr + 1, 2}, &byte);
        buffer_add_char(scratch, is_escape ? (char)byte : url.ptr[0]);
        url = str_skip(url, is_escape ? 3 : 1);
    }
    return buffer_str(scratch);
}
