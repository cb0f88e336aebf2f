#include "symbols/source/fit.h"

enum {
    MAX_LINES_BEFORE_NAME = 30,
    MAX_SEARCHED_BYTES = 256 << 20, // for names that are not on their first line
};

static int compare_functions(const struct source_use *a, const struct source_use *b)
{
    return COMPARE(a->start_line, b->start_line) ?: str_compare(a->function, b->function);
}

static int compare_uses(const void *first, const void *second)
{
    const struct source_use *a = first, *b = second;
    return compare_functions(a, b) ?: COMPARE(a->line, b->line);
}

void source_uses_sort(source_use_list *uses)
{
    if (uses->len)
        qsort(uses->items, uses->len, sizeof *uses->items, compare_uses);
    size_t kept = 0;
    VEC_EACH (use, uses)
        if (!kept || compare_uses(&uses->items[kept - 1], use))
            uses->items[kept++] = *use;
    uses->len = kept;
}

size_t source_uses_of_function(const source_use_list *uses, size_t first)
{
    size_t end = first + 1;
    while (end < uses->len && !compare_functions(&uses->items[first], &uses->items[end]))
        end++;
    return end - first;
}

// The word that a function's definition must hold: "parse" for "ns::Reader<T>::parse(int) const",
// "main.(*Reader).parse" and "parse.part.0". It is empty for operators and nameless functions.
static struct str defining_word(struct str name)
{
    static const char *const generated[] = {"operator", "{", "lambda", "$", ".func", "<locals>.<"};
    for (size_t i = 0; i < COUNT_OF(generated); i++)
        if (str_find(name, generated[i]))
            return STR("");
    struct str word = STR("");
    int depth = 0;
    for (size_t i = 0; i < name.len; i++) {
        depth += (strchr("(<[", name.ptr[i]) != NULL) - (strchr(")>]", name.ptr[i]) != NULL);
        struct str run = {name.ptr + i, 0};
        while (i + run.len < name.len && char_is_word(run.ptr[run.len]))
            run.len++;
        if (!run.len)
            continue;
        i += run.len - 1;
        if (!depth && !char_is_digit(run.ptr[0]) &&
            !str_list_has(STR("const,volatile,part,isra,constprop,cold,lto_priv,llvm"), run))
            word = run;
    }
    // Python's "<module>" and Java's "Reader.<init>" end in a description.
    return str_find(name, ".<") ? STR("") : word;
}

// Returns NULL if it isn't there as a whole word.
static const char *find_word(struct str text, struct str word)
{
    const char *end = str_end(text);
    for (const char *at = text.ptr; (at = memmem(at, (size_t)(end - at), word.ptr, word.len));
         at += word.len)
        if ((at == text.ptr || !char_is_word(at[-1])) &&
            (at + word.len == end || !char_is_word(at[word.len])))
            return at;
    return NULL;
}

static bool is_defined_at(const struct source_file *source, struct str word, uint32_t start)
{
    // Python counts a function's decorators as its first lines, and C++ the name of its class.
    bool is_decorated = str_starts_with(str_trim(source_file_line(source, start)), "@");
    for (uint64_t line = start; line <= (uint64_t)start + MAX_LINES_BEFORE_NAME; line++) {
        struct str text = source_file_line(source, line);
        if (find_word(text, word))
            return true;
        bool is_class =
            str_ends_with(text, "::") || (str_ends_with(text, ",") && !str_find_char(text, '('));
        if (!is_decorated && !is_class)
            break;
    }
    return false;
}

// Whether the line may define a function under a name that it doesn't spell: by a macro of C or
// Rust, or as JavaScript's functions, which take the name of what they are assigned to.
static bool may_hide_name(struct str line)
{
    line = str_trim(line);
    size_t capitals = 0;
    while (capitals < line.len && char_is_word(line.ptr[capitals]) && line.ptr[capitals] < 'a')
        capitals++;
    return (capitals > 1 && str_starts_with(str_trim(str_skip(line, capitals)), "(")) ||
           str_starts_with(line, "#[") || str_find(line, "##") || str_find(line, "fn $") ||
           str_find(line, "!(") || str_find(line, "! {") || str_find(line, "=>") ||
           str_find(line, "function") || str_starts_with(line, "constructor");
}

static bool holds_code(const struct source_file *source, uint32_t number)
{
    struct str line = str_trim(source_file_line(source, number));
    bool is_comment = str_starts_with(line, "//") ||
                      (str_starts_with(line, "/*") && str_find(line, "*/") == str_end(line) - 2);
    // The code of a whole script is put on its first line, whatever that holds.
    return number <= source->lines.len && (number == 1 || (line.len && !is_comment));
}

enum finding { FINDING_NONE, FINDING_IN_PLACE, FINDING_MOVED, FINDING_ABSENT };

static enum finding find_function(const struct source_file *source, const struct source_use *use,
                                  size_t *searched_bytes)
{
    struct str word = defining_word(use->function);
    uint32_t start = use->start_line <= use->line ? use->start_line : 0; // or else in another file
    if (!word.len || use->line > source->lines.len)
        return FINDING_NONE;
    if (start && is_defined_at(source, word, start))
        return FINDING_IN_PLACE;
    if (start != use->start_line || may_hide_name(source_file_line(source, start)) ||
        (*searched_bytes += source->text.len) > MAX_SEARCHED_BYTES)
        return FINDING_NONE;
    const char *first = find_word(buffer_str(&source->text), word);
    if (!first)
        return FINDING_ABSENT;
    return !start && first < str_end(source_file_line(source, use->line)) ? FINDING_IN_PLACE
                                                                          : FINDING_MOVED;
}

// An edit is somewhere above the first line that doesn't fit, and below the start of the last
// function before that which does.
struct source_fit source_fit_of(const struct source_file *source, const source_use_list *uses)
{
    struct source_fit fit = {.lines = source->lines.len};
    CLEANUP(id_list_deinit) id_list starts = {0};
    uint64_t first_misfit = UINT64_MAX;
    size_t searched_bytes = 0;
    bool has_absent = false;
    for (size_t i = 0, count; i < uses->len; i += count) {
        const struct source_use *use = &uses->items[i];
        count = source_uses_of_function(uses, i);
        enum finding finding = find_function(source, use, &searched_bytes);
        has_absent |= finding == FINDING_ABSENT;
        if (finding == FINDING_IN_PLACE)
            VEC_PUSH(&starts, use->start_line);
        if (finding == FINDING_MOVED)
            first_misfit = MIN(first_misfit, (uint64_t)(use->start_line ?: use->line));
        for (; use < uses->items + i + count; use++)
            if (!holds_code(source, use->line))
                first_misfit = MIN(first_misfit, (uint64_t)use->line);
    }
    fit.has_named_function = starts.len;
    if (first_misfit == UINT64_MAX && (starts.len || !has_absent))
        return fit;
    fit.lines = 0;
    VEC_EACH (start, &starts)
        if (*start && *start <= first_misfit)
            fit.lines = *start - 1;
    return fit;
}
