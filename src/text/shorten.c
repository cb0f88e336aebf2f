#include "text/shorten.h"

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

void shorten_name(struct buffer *out, struct str name, size_t columns, const char *mark)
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
