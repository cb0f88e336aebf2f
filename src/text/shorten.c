#include "text/shorten.h"

#include "base/intern.h"
#include "base/memory.h"
#include "text/utf8.h"

enum { SHORT_ARGUMENTS = 6 }; // these stay, like "<int>" and Java's "<clinit>"

// The longest start of `text` that fits.
static struct str fit_start(struct str text, size_t columns)
{
    struct str rest = text;
    for (struct str next = rest; next.len; rest = next) {
        utf8_take(&next);
        size_t needed = utf8_width(str_drop_last(rest, next.len));
        if (needed > columns)
            break;
        columns -= needed;
    }
    return str_drop_last(text, rest.len);
}

static bool fits(struct str text, size_t columns)
{
    return text.len <= columns || fit_start(text, columns).len == text.len;
}

// Removes one byte, or a whole operator whose sign could be taken for a bracket. Returns 1 for an
// opening bracket, -1 for a closing one, and otherwise 0.
static int take_token(struct str *rest)
{
    static const char *const operators[] = {"operator<=>", "operator<<", "operator>>",
                                            "operator<",   "operator>",  "->"};
    char c = rest->ptr[0];
    size_t length = 1;
    for (size_t i = 0; (c == 'o' || c == '-') && length == 1 && i < COUNT_OF(operators); i++)
        if (str_starts_with(*rest, operators[i]))
            length = strlen(operators[i]);
    *rest = str_skip(*rest, length);
    return (c == '<' || c == '(' || c == '{') - (c == '>' || c == ')' || c == '}');
}

// Finds what stands between the next long pair of angle brackets, and moves `rest` past it. A pair
// at the very start holds no arguments, but a type, as in Rust's "<T as Trait>::f".
static bool take_arguments(struct str name, struct str *rest, struct str *arguments)
{
    while (rest->len) {
        const char *open = rest->ptr;
        if (take_token(rest) <= 0 || *open != '<' || open == name.ptr)
            continue;
        int depth = 1;
        while (depth && rest->len)
            depth += take_token(rest);
        if (!depth && rest->ptr - open - 2 > SHORT_ARGUMENTS) {
            *arguments = str_between(open + 1, rest->ptr - 1);
            return true;
        }
    }
    return false;
}

void shorten_arguments(struct buffer *out, struct str name, size_t columns, const char *mark)
{
    if (fits(name, columns)) {
        buffer_add(out, name);
        return;
    }
    size_t mark_width = utf8_width(str_of(mark)), bare_width = utf8_width(name), lists = 0;
    struct str arguments;
    for (struct str rest = name; take_arguments(name, &rest, &arguments); lists++)
        bare_width += mark_width - utf8_width(arguments);

    // The lists share the room that the rest of the name leaves.
    size_t share = lists && columns > bare_width ? (columns - bare_width) / lists : 0;
    const char *copied = name.ptr;
    for (struct str rest = name; take_arguments(name, &rest, &arguments);) {
        if (fits(arguments, share + mark_width))
            continue;
        buffer_add(out, str_between(copied, str_end(fit_start(arguments, share))));
        buffer_add_text(out, mark);
        copied = str_end(arguments);
    }
    buffer_add(out, str_between(copied, str_end(name)));
}

// Names that are cut to the same text.
struct lookalikes {
    struct str first;
    size_t same_start, same_end; // the lengths that all have in common
};

static void add_lookalike(struct lookalikes *group, struct str name)
{
    if (!group->first.ptr)
        *group = (struct lookalikes){name, name.len, name.len};
    group->same_start = MIN(group->same_start, str_common_prefix(group->first, name));
    size_t same = 0, most = MIN(group->same_end, name.len);
    while (same < most && str_end(name)[-1 - (long)same] == str_end(group->first)[-1 - (long)same])
        same++;
    group->same_end = same;
}

static bool is_in_word(char c)
{
    return char_is_word(c) || (unsigned char)c >= 0x80;
}

// Adds the words that differ, between as much of the common start and end as fits.
static void add_difference(struct buffer *out, struct str name, const struct lookalikes *group,
                           size_t columns, const char *mark)
{
    const char *from = name.ptr + group->same_start;
    const char *to = MAX(from, str_end(name) - group->same_end);
    while (from > name.ptr && is_in_word(from[-1]))
        from--;
    while (to < str_end(name) && is_in_word(*to))
        to++;
    const char *end = MAX(to, str_end(name) - MIN(name.len, columns / 4));
    while (end > to && is_in_word(end[-1]))
        end--;
    size_t taken = (size_t)(to - from) + (size_t)(str_end(name) - end) + 2;
    struct str start = fit_start(str_between(name.ptr, from), columns - MIN(taken, columns / 2));
    buffer_printf(out, "%.*s%s%.*s%s%.*s", STR_ARGS(start), str_end(start) < from ? mark : "",
                  STR_ARGS(str_between(from, to)), end > to ? mark : "",
                  STR_ARGS(str_between(end, str_end(name))));
}

void shorten_apart(struct buffer *outs, const struct str *names, size_t count, size_t columns,
                   const char *mark)
{
    CLEANUP(intern_deinit) struct intern_table forms = {0};
    AUTO_FREE uint32_t *group_of = NEW(uint32_t, count);
    AUTO_FREE struct lookalikes *groups = NEW(struct lookalikes, count + 1);
    for (size_t i = 0; i < count; i++) {
        shorten_arguments(&outs[i], names[i], columns, mark);
        group_of[i] = intern_add(&forms, buffer_str(&outs[i]));
        add_lookalike(&groups[group_of[i]], names[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct lookalikes *group = &groups[group_of[i]];
        if (group->same_start == group->first.len)
            continue;
        outs[i].len = 0;
        add_difference(&outs[i], names[i], group, columns, mark);
    }
}

// Removes the outermost scope. A lambda keeps its function, without which it is like any other.
static bool drop_scope(struct str *name)
{
    static const char *const nameless[] = {"::{", "::$", "::<", "::operator()", "::_FUN", NULL};
    int depth = 0;
    for (struct str rest = *name; rest.len; depth += take_token(&rest))
        if (!depth && str_starts_with(rest, "::") && !str_starts_with_any(rest, nameless)) {
            *name = str_skip(rest, strlen("::"));
            return true;
        }
    return false;
}

static void shorten_function(struct buffer *out, struct str name, size_t columns, const char *mark)
{
    if (fits(name, columns)) {
        buffer_add(out, name);
        return;
    }
    CLEANUP(buffer_deinit) struct buffer shorter = {0};
    shorten_arguments(&shorter, name, columns, mark);
    name = buffer_str(&shorter);
    size_t room = columns - utf8_width(str_of(mark));
    if (!fits(name, columns))
        while (drop_scope(&name))
            if (fits(name, room)) {
                buffer_add_text(out, mark);
                break;
            }
    bool is_cut = !fits(name, columns);
    buffer_add(out, is_cut ? fit_start(name, room) : name);
    buffer_add_text(out, is_cut ? mark : "");
}

// Splits "parse (a.c:12) [app]" into "parse" and ":12".
static bool split_place(struct str name, struct str *function, struct str *line)
{
    const char *open = str_find_last_char(name, '('), *close = str_find_last_char(name, ')');
    if (!open || !close || close < open || open == name.ptr || open[-1] != ' ')
        return false;
    struct str module = str_between(close + 1, str_end(name));
    const char *digits = close;
    while (char_is_digit(digits[-1]))
        digits--;
    *function = str_between(name.ptr, open - 1);
    *line = str_between(digits - 1, close);
    return digits < close && digits[-1] == ':' &&
           (!module.len || (str_starts_with(module, " [") && str_ends_with(module, "]")));
}

void shorten_name(struct buffer *out, struct str name, size_t columns, const char *mark)
{
    struct str function, line;
    if (fits(name, columns) || !split_place(name, &function, &line) ||
        columns <= line.len + utf8_width(str_of(mark))) {
        shorten_function(out, name, columns, mark);
        return;
    }
    shorten_function(out, function, columns - line.len, mark);
    buffer_add(out, line);
}
