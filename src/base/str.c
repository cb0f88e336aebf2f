#include "base/str.h"

#include "base/compiler.h"

bool str_starts_with_any(struct str text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (str_starts_with(text, *prefixes))
            return true;
    return false;
}

int str_compare(struct str a, struct str b)
{
    size_t shared = MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : COMPARE(a.len, b.len);
}

size_t str_common_prefix(struct str a, struct str b)
{
    enum { STEP = 16 }; // a comparison of fixed size is done in place, a word at a time
    size_t max = MIN(a.len, b.len);
    size_t same = 0;
    while (same + STEP <= max && !memcmp(a.ptr + same, b.ptr + same, STEP))
        same += STEP;
    while (same < max && a.ptr[same] == b.ptr[same])
        same++;
    return same;
}

const char *str_find(struct str text, const char *wanted)
{
    return text.len ? memmem(text.ptr, text.len, wanted, strlen(wanted)) : NULL;
}

const char *str_find_char(struct str text, char wanted)
{
    return text.len ? memchr(text.ptr, wanted, text.len) : NULL;
}

const char *str_find_last_char(struct str text, char wanted)
{
    return text.len ? memrchr(text.ptr, wanted, text.len) : NULL;
}

struct str str_take_until(struct str *rest, char separator)
{
    const char *found = str_find_char(*rest, separator);
    struct str taken = found ? str_between(rest->ptr, found) : *rest;
    if (rest->len)
        *rest = str_skip(*rest, taken.len + (found != NULL));
    return taken;
}

bool str_list_has(struct str list, struct str item)
{
    while (list.len)
        if (str_equal(str_take_until(&list, ','), item))
            return true;
    return false;
}

struct str str_take_word(struct str *rest)
{
    struct str text = str_trim_start(*rest);
    size_t len = 0;
    while (len < text.len && !char_is_space(text.ptr[len]))
        len++;
    *rest = len ? str_skip(text, len) : text;
    return str_first(text, len);
}

struct str str_take_last_word(struct str *rest)
{
    struct str text = str_trim_end(*rest);
    size_t start = text.len;
    while (start && !char_is_space(text.ptr[start - 1]))
        start--;
    *rest = str_first(text, start);
    return start ? str_skip(text, start) : text;
}

struct str str_base_name(struct str path)
{
    const char *slash = str_find_last_char(path, '/');
    return slash ? str_between(slash + 1, str_end(path)) : path;
}
