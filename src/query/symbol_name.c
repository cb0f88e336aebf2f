#include "query/symbol_name.h"

#include "base/compiler.h"

// The length of "operator" and its sign, if that is what starts at `at`. Otherwise 0.
static size_t operator_length(struct str symbol, size_t at)
{
    // Only the signs that could be taken for brackets or an arrow, longest first.
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                        ">>",  "<=",  ">=",  "->",  "<",  ">"};
    struct str rest = str_skip(symbol, at);
    if (!str_starts_with(rest, "operator") || (at && char_is_word(symbol.ptr[at - 1])))
        return 0;
    rest = str_trim_start(str_skip(rest, strlen("operator")));
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (str_starts_with(rest, signs[i]))
            return (size_t)(rest.ptr - symbol.ptr) - at + strlen(signs[i]);
    return 0;
}

// Returns the place of the next '(' or "->", from `at` on, that is outside <>, {} and [] and no
// part of an operator's name; or else the symbol's length.
static size_t find_outside_brackets(struct str symbol, size_t at)
{
    size_t depth = 0;
    while (at < symbol.len) {
        char c = symbol.ptr[at];
        bool is_arrow = c == '-' && str_starts_with(str_skip(symbol, at), "->");
        if (!depth && (c == '(' || is_arrow))
            break;
        if (c == '<' || c == '{' || c == '[')
            depth++;
        else if (depth && (c == '>' || c == '}' || c == ']'))
            depth--;
        size_t skipped = c == 'o' ? operator_length(symbol, at) : 0;
        at += skipped ? skipped : 1 + (size_t)is_arrow;
    }
    return at;
}

// Returns the place after the ')' that closes the '(' at `at`, or else the symbol's length.
static size_t skip_parentheses(struct str symbol, size_t at)
{
    for (size_t depth = 0; at < symbol.len; at++) {
        depth += symbol.ptr[at] == '(';
        if (symbol.ptr[at] == ')' && !--depth)
            return at + 1;
    }
    return at;
}

// "f(int)::g" and "f(int) const::g" name something inside f.
static bool continues_as_scope(struct str after)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (str_starts_with(after, qualifiers[i]))
            after = str_skip(after, strlen(qualifiers[i]));
    return str_starts_with(after, "::");
}

struct str symbol_without_arguments(struct str symbol)
{
    for (size_t at = 0; (at = find_outside_brackets(symbol, at)) < symbol.len;) {
        if (symbol.ptr[at] != '(') {
            at += strlen("->");
            continue;
        }
        struct str before = str_first(symbol, at);
        size_t end = skip_parentheses(symbol, at);
        struct str after = str_skip(symbol, end);
        bool is_part_of_name = !before.len || continues_as_scope(after) ||
                               str_starts_with(str_skip(symbol, at), "(anonymous namespace)") ||
                               (str_ends_with(before, ".") && str_starts_with(after, ".")) ||
                               str_ends_with(str_trim_end(before), "decltype");
        if (!is_part_of_name)
            return before;
        at = end;
    }
    return symbol;
}

struct str symbol_take_outermost(struct str *rest)
{
    struct str symbol = *rest;
    size_t at = str_find(symbol, "->") ? 0 : symbol.len;
    while ((at = find_outside_brackets(symbol, at)) < symbol.len) {
        size_t after = at + strlen("->");
        if (symbol.ptr[at] == '(') {
            at = skip_parentheses(symbol, at);
        } else if (at && symbol.ptr[at - 1] != ' ' && after < symbol.len) {
            *rest = str_skip(symbol, after);
            return str_first(symbol, at);
        } else { // a return type, as in "fn() -> T"
            at = after;
        }
    }
    *rest = str_skip(symbol, symbol.len);
    return symbol;
}
