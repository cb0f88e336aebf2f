// A `struct str` is borrowed text: a pointer and a length.
//
// It may hold any bytes, and need not end in a NUL. Nothing here allocates or copies, so every
// result points into its argument. The "take" functions remove a piece from a text and return it,
// which is how lines are split into fields.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct str {
    const char *ptr;
    size_t len;
};

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})

// The arguments for "%.*s".
#define STR_ARGS(text) (int)(text).len, (text).ptr

static inline bool char_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool char_is_hex(char c)
{
    return char_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

// A letter, digit or underscore of ASCII.
static inline bool char_is_word(char c)
{
    return char_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline bool char_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool char_is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static inline struct str str_of(const char *text)
{
    return (struct str){text, strlen(text)};
}

static inline struct str str_between(const char *start, const char *end)
{
    return (struct str){start, (size_t)(end - start)};
}

static inline const char *str_end(struct str text)
{
    return text.ptr + text.len;
}

// These three need `count` to be at most the length.
static inline struct str str_first(struct str text, size_t count)
{
    return (struct str){text.ptr, count};
}

static inline struct str str_skip(struct str text, size_t count)
{
    return (struct str){text.ptr + count, text.len - count};
}

static inline struct str str_drop_last(struct str text, size_t count)
{
    return (struct str){text.ptr, text.len - count};
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.len == b.len && (!a.len || !memcmp(a.ptr, b.ptr, a.len));
}

static inline bool str_is(struct str text, const char *other)
{
    return str_equal(text, str_of(other));
}

static inline bool str_starts_with(struct str text, const char *prefix)
{
    size_t len = strlen(prefix);
    return text.len >= len && str_equal(str_first(text, len), (struct str){prefix, len});
}

static inline bool str_ends_with(struct str text, const char *suffix)
{
    size_t len = strlen(suffix);
    return text.len >= len && str_equal(str_skip(text, text.len - len), (struct str){suffix, len});
}

// Removes the prefix if it is there, and returns whether it was.
static inline bool str_take_prefix(struct str *rest, const char *prefix)
{
    if (!str_starts_with(*rest, prefix))
        return false;
    *rest = str_skip(*rest, strlen(prefix));
    return true;
}

static inline struct str str_trim_start(struct str text)
{
    while (text.len && char_is_space(text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

static inline struct str str_trim_end(struct str text)
{
    while (text.len && char_is_space(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

static inline struct str str_trim(struct str text)
{
    return str_trim_start(str_trim_end(text));
}

// `prefixes` ends with NULL.
bool str_starts_with_any(struct str text, const char *const *prefixes);

// Bytewise order.
int str_compare(struct str a, struct str b);

// How many bytes the two start with alike.
size_t str_common_prefix(struct str a, struct str b);

// These return NULL where there is no match.
const char *str_find(struct str text, const char *wanted);
const char *str_find_char(struct str text, char wanted);
const char *str_find_last_char(struct str text, char wanted);

// Removes and returns what comes before the first `separator`, or else everything.
struct str str_take_until(struct str *rest, char separator);

// Whether `item` is one of those that `list` joins with commas.
bool str_list_has(struct str list, struct str item);

// Removes and returns the first, or the last, run of characters other than white space.
struct str str_take_word(struct str *rest);
struct str str_take_last_word(struct str *rest);

// What follows the last slash.
struct str str_base_name(struct str path);
