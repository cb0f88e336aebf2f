#include "text/patch.h"

#include "base/memory.h"

enum { CONTEXT_LINES = 2 };

void patch_lines_deinit(patch_line_list *lines)
{
    VEC_FREE(lines);
}

// The last word that is outside brackets. A space ends a name, as in "run (app.py:3)".
static struct str plain_name(struct str function)
{
    struct str name = {0};
    size_t depth = 0;
    for (size_t at = 0; at < function.len; at++) {
        char c = function.ptr[at];
        if (str_find_char(STR("<([{"), c))
            depth++;
        else if (str_find_char(STR(">)]}"), c))
            depth -= depth > 0;
        else if (!depth && c == ' ' && name.len)
            break;
        else if (!depth && char_is_word(c))
            name = name.len && str_end(name) == function.ptr + at
                       ? (struct str){name.ptr, name.len + 1}
                       : (struct str){function.ptr + at, 1};
    }
    return name;
}

static bool has_word(struct str text, struct str word)
{
    for (size_t at = 0, end; at < text.len; at = end + 1) {
        for (end = at; end < text.len && char_is_word(text.ptr[end]);)
            end++;
        if (str_equal((struct str){text.ptr + at, end - at}, word))
            return true;
    }
    return false;
}

static void list_lines(struct str diff, patch_line_list *all)
{
    struct patch_line line = {0};
    for (bool is_in_hunk = false; diff.len;) {
        line.text = str_take_until(&diff, '\n');
        if (str_starts_with(line.text, "@@ ")) {
            const char *plus = str_find_char(line.text, '+');
            line.number = 0;
            while (plus && ++plus < str_end(line.text) && char_is_digit(*plus))
                line.number = 10 * line.number + (size_t)(*plus - '0');
            is_in_hunk = line.follows_gap = true;
        } else if (str_starts_with(line.text, "diff ")) {
            is_in_hunk = false;
        } else if (!is_in_hunk) {
            bool is_name = str_starts_with(line.text, "--- ") || str_starts_with(line.text, "+++ ");
            if (is_name && !str_ends_with(line.text, " /dev/null"))
                line.file = str_trim_end(str_skip(line.text, strlen("+++ ")));
        } else if (line.text.len && line.text.ptr[0] != '\\') {
            line.text.len -= str_ends_with(str_skip(line.text, 1), "\r");
            VEC_PUSH(all, line);
            line.number += line.text.ptr[0] != '-';
            line.follows_gap = false;
        }
    }
}

struct scope {
    bool is_open;
    size_t indent;
};

// Returns whether the line is part of the function, or names it.
static bool scope_follow(struct scope *scope, struct str code, struct str name)
{
    static const char *const comments[] = {"//", "/*", "*", "#", NULL};
    static const char *const continuations[] = {"{", ")", "#", "//", "where", NULL};
    struct str bare = str_trim(code);
    size_t indent = code.len - str_trim_start(code).len;
    bool is_named = has_word(bare, name) && !str_starts_with_any(bare, comments);
    bool is_label = str_ends_with(bare, ":") && !str_find_char(bare, ' ');
    if (scope->is_open && (!bare.len || indent > scope->indent || is_label ||
                           str_starts_with_any(bare, continuations)))
        return true;
    bool is_end = scope->is_open && str_starts_with(bare, "}");
    *scope = (struct scope){is_named && !str_ends_with(bare, ";"), indent};
    return is_named || is_end;
}

void patch_select(struct str diff, struct str function, patch_line_list *lines)
{
    CLEANUP(patch_lines_deinit) patch_line_list all = {0};
    list_lines(diff, &all);
    struct str name = plain_name(function);
    if (function.len && !name.len)
        return;
    AUTO_FREE bool *is_shown = NEW(bool, all.len);
    struct scope scope = {0};
    for (size_t at = 0, start = 0; at < all.len; at++) {
        struct str text = all.items[at].text;
        if (all.items[at].follows_gap) {
            scope.is_open = false;
            start = at;
        }
        bool touches = !name.len || scope_follow(&scope, str_skip(text, 1), name);
        if (!touches || text.ptr[0] == ' ')
            continue;
        for (size_t i = at - MIN(at - start, (size_t)CONTEXT_LINES);
             i < all.len && i <= at + CONTEXT_LINES && (i <= at || !all.items[i].follows_gap); i++)
            is_shown[i] = true;
    }
    for (size_t at = 0; at < all.len; at++) {
        all.items[at].follows_gap |= !at || !is_shown[at - 1];
        if (is_shown[at])
            VEC_PUSH(lines, all.items[at]);
    }
}
