// Takes out of a single name what differs between builds or runs: step 2 of normalize.h.

#include "query/normalize.h"

enum { SHORTEST_ADDRESS = 6, RUST_HASH_DIGITS = 16, SHORTEST_HASH = 12 };

// Without a bound, a long row of suffixes that leads nowhere would be tried from each of them.
enum { MAX_CLONE_SUFFIXES = 16 };

// Each rule sees the text from some place in a name. If it takes something, `*rest` is after that.

static size_t take_all(struct str *rest, bool (*matches)(char))
{
    size_t count = 0;
    while (count < rest->len && matches(rest->ptr[count]))
        count++;
    *rest = str_skip(*rest, count);
    return count;
}

static bool take_dotted_number(struct str *rest)
{
    struct str after = *rest;
    if (!str_take_prefix(&after, "."))
        return false;
    struct str decimal = after; // a hash is hexadecimal, but so is the word "add"
    if (take_all(&after, char_is_hex) < SHORTEST_HASH && !take_all(&decimal, char_is_digit))
        return false;
    if (after.len && char_is_word(after.ptr[0]) && !str_starts_with(after, "_["))
        return false;
    *rest = after;
    return true;
}

static bool take_clone_suffix(struct str *rest)
{
    // Only with a number: a method may well be called `part` or `clone`.
    static const char *const numbered[] = {".isra",     ".constprop", ".part",  ".llvm",
                                           ".lto_priv", ".__uniq",    ".clone", ".specialized"};
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        struct str after = *rest;
        if (str_take_prefix(&after, numbered[i]) && take_dotted_number(&after)) {
            *rest = after;
            return true;
        }
    }
    if (!str_take_prefix(rest, ".cold") && !str_take_prefix(rest, ".localalias"))
        return false;
    take_dotted_number(rest);
    return true;
}

static bool take_clone_suffixes(struct str *rest)
{
    unsigned count = 0;
    while (count < MAX_CLONE_SUFFIXES && take_clone_suffix(rest))
        count++;
    return count > 0;
}

// A mark such as "_[k]", an offset or a place may follow a symbol.
static bool ends_symbol(struct str rest)
{
    return !rest.len || rest.ptr[0] == ' ' || rest.ptr[0] == '+' || str_starts_with(rest, "_[");
}

// As in a symbol, and as GCC's and LLVM's demanglers show them.
static bool clone_suffixes(struct str *rest)
{
    if (str_take_prefix(rest, " [clone "))
        return take_clone_suffixes(rest) && str_take_prefix(rest, "]");
    if (str_take_prefix(rest, " ("))
        return take_clone_suffixes(rest) && str_take_prefix(rest, ")");
    return take_clone_suffixes(rest) && ends_symbol(*rest);
}

static bool rust_hash(struct str *rest)
{
    if (str_take_prefix(rest, "["))
        return take_all(rest, char_is_hex) >= SHORTEST_HASH && str_take_prefix(rest, "]") &&
               str_starts_with(*rest, "::");
    if (str_take_prefix(rest, "17h")) // still mangled: the final E passes for a digit
        return take_all(rest, char_is_hex) == RUST_HASH_DIGITS + 1 && rest->ptr[-1] == 'E';
    return str_take_prefix(rest, "::h") && take_all(rest, char_is_hex) == RUST_HASH_DIGITS &&
           (ends_symbol(*rest) || rest->ptr[0] == '.');
}

// "Foo$$Lambda$14/0x0000000800c03000" and its older and newer forms.
static bool java_lambda(struct str *rest)
{
    if (!str_take_prefix(rest, "$$Lambda"))
        return false;
    struct str after = *rest;
    if (str_take_prefix(&after, "$") && take_all(&after, char_is_digit))
        *rest = after;
    after = *rest;
    if (str_take_prefix(&after, "+0x") && take_all(&after, char_is_hex)) // JFR's, before a hash
        *rest = after;
    after = *rest;
    if ((str_take_prefix(&after, "/") || str_take_prefix(&after, ".")) &&
        (str_take_prefix(&after, "0x") ? take_all(&after, char_is_hex)
                                       : take_all(&after, char_is_digit)))
        *rest = after;
    return true;
}

static bool java_accessor(struct str *rest)
{
    return str_take_prefix(rest, "GeneratedMethodAccessor") && take_all(rest, char_is_digit);
}

static bool java_proxy(struct str *rest)
{
    return str_take_prefix(rest, "$Proxy") && take_all(rest, char_is_digit);
}

static bool cglib_class(struct str *rest)
{
    return str_take_prefix(rest, "CGLIB$$") && take_all(rest, char_is_hex) &&
           (!rest->len || !char_is_word(rest->ptr[0]));
}

// JIT code that has no name goes by its process's perf map.
static bool perf_map(struct str *rest)
{
    return str_take_prefix(rest, "[perf-") && take_all(rest, char_is_digit) &&
           str_take_prefix(rest, ".map]");
}

static bool address(struct str *rest)
{
    return str_take_prefix(rest, "0x") && take_all(rest, char_is_hex) >= SHORTEST_ADDRESS;
}

static bool hex_number(struct str *rest)
{
    return str_take_prefix(rest, "0x") && take_all(rest, char_is_hex);
}

// A column may follow it, and a parenthesis may close around it.
static bool line_number(struct str *rest)
{
    if (!str_take_prefix(rest, ":") || !take_all(rest, char_is_digit))
        return false;
    if (str_take_prefix(rest, ":") && !take_all(rest, char_is_digit))
        return false;
    return !rest->len || str_is(*rest, ")");
}

static const struct rule {
    bool (*takes)(struct str *rest);
    const char *replacement;
    enum name_noise noise;
    bool needs_name_before;
} rules[] = {
    {clone_suffixes, "", NOISE_OF_BUILDS, true},
    {rust_hash, "", NOISE_OF_BUILDS, true},
    {java_lambda, "$$Lambda", NOISE_OF_BUILDS},
    {java_accessor, "GeneratedMethodAccessor", NOISE_OF_BUILDS},
    {java_proxy, "$Proxy", NOISE_OF_BUILDS},
    {cglib_class, "CGLIB", NOISE_OF_BUILDS},
    {perf_map, "[perf-N.map]", NOISE_OF_BUILDS},
    {address, "0x...", NOISE_OF_BUILDS},
    {hex_number, "0x...", NOISE_OF_HEX},
    {line_number, "", NOISE_OF_LINES, true},
};

static bool apply_a_rule(struct str *rest, unsigned noise, struct buffer *result)
{
    // The first characters of all rules. Most characters of a name are none of them.
    if (!str_find_char(STR(". [1:$GC0"), rest->ptr[0]))
        return false;
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct str after = *rest;
        if ((noise & rule->noise) && (result->len || !rule->needs_name_before) &&
            rule->takes(&after)) {
            buffer_add_text(result, rule->replacement);
            *rest = after;
            return true;
        }
    }
    return false;
}

void name_canonicalize(struct buffer *buffer, unsigned noise)
{
    struct buffer result = {0};
    for (struct str rest = buffer_str(buffer); rest.len;) {
        if (!apply_a_rule(&rest, noise, &result)) {
            buffer_add_char(&result, rest.ptr[0]);
            rest = str_skip(rest, 1);
        }
    }
    buffer_deinit(buffer);
    *buffer = result;
}

void view_normalize(struct view *view, const struct naming_options *naming)
{
    view->noise = naming->strips_hex ? NOISE_OF_HEX : 0;
    if (naming->is_exact)
        return;
    view->merge_threads = true;
    if (view->by != BY_ADDRESS && !view->unknown_addresses)
        view->noise |= NOISE_OF_BUILDS;
    if (view->by == BY_FUNCTION && !view->source_lines)
        view->noise |= NOISE_OF_LINES;
}

bool name_mask_numbers(struct str name, struct buffer *masked)
{
    bool stands_apart = false;
    for (size_t i = 0; i < name.len; i++) {
        if (!char_is_digit(name.ptr[i])) {
            buffer_add_char(masked, name.ptr[i]);
        } else if (!i || !char_is_digit(name.ptr[i - 1])) {
            buffer_add_char(masked, 'N');
            stands_apart |= i && str_find_char(STR("-/# "), name.ptr[i - 1]);
        }
    }
    return stands_apart;
}
