#include "store/query.h"

#include <ctype.h>

#include "base/number.h"

enum { MAX_TAG_SIZE = 1024 };

// ---- Tags.

void tag_list_deinit(tag_list *tags)
{
    VEC_FREE(tags);
}

struct str tag_set_find(struct tag_set tags, const char *key)
{
    for (size_t i = 0; i < tags.len; i++)
        if (str_is(tags.items[i].key, key))
            return tags.items[i].value;
    return STR("");
}

static void tag_list_insert(tag_list *tags, struct tag tag)
{
    VEC_PUSH(tags, tag);
    size_t at = tags->len - 1;
    for (; at && str_compare(tags->items[at - 1].key, tag.key) > 0; at--)
        tags->items[at] = tags->items[at - 1];
    tags->items[at] = tag;
}

void tag_list_add_default(tag_list *tags, struct tag tag)
{
    VEC_EACH (other, tags)
        if (str_equal(other->key, tag.key))
            return;
    if (tag.value.len)
        tag_list_insert(tags, tag);
}

static struct error *split_term(struct str text, struct tag *term)
{
    struct str rest = text;
    term->key = str_trim(str_take_until(&rest, '='));
    term->value = str_trim(rest);
    if (!term->key.len || !str_find_char(text, '='))
        return error_new("'%.*s' is not KEY=VALUE, such as benchmark=parse", STR_ARGS(text));
    // That is what a shell makes of a variable that isn't set.
    if (!term->value.len)
        return error_new("'%.*s' has no value", STR_ARGS(text));
    return NULL;
}

struct error *tag_list_parse(tag_list *tags, struct str text)
{
    if (text.len > MAX_TAG_SIZE)
        return error_new("a tag may have at most %d bytes", MAX_TAG_SIZE);
    struct tag tag;
    TRY(split_term(text, &tag));
    if (str_list_has(STR("since,until,id"), tag.key))
        return error_new("'%.*s' has a meaning of its own in queries, so it can't name a tag",
                         STR_ARGS(tag.key));
    if (str_find_char(tag.key, ',') || str_find_char(tag.key, '\\'))
        return error_new("the key '%.*s' has a comma or a backslash", STR_ARGS(tag.key));
    VEC_EACH (other, tags)
        if (str_equal(other->key, tag.key))
            return error_new("the key '%.*s' is given twice", STR_ARGS(tag.key));
    tag_list_insert(tags, tag);
    return NULL;
}

void tag_print(struct tag tag, struct buffer *buffer)
{
    buffer_printf(buffer, "%.*s=", STR_ARGS(tag.key));
    for (size_t i = 0; i < tag.value.len; i++) {
        if (tag.value.ptr[i] == ',' || tag.value.ptr[i] == '\\')
            buffer_add_char(buffer, '\\');
        buffer_add_char(buffer, tag.value.ptr[i]);
    }
}

bool tag_abbreviates_commit(struct tag term)
{
    for (size_t i = 0; i < term.value.len; i++)
        if (!isxdigit((unsigned char)term.value.ptr[i]))
            return false;
    return str_is(term.key, TAG_COMMIT) && term.value.len >= SHORTEST_ABBREVIATION;
}

// ---- Queries.

static struct str take_term(struct str *rest, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer term = {0};
    while (rest->len && !str_take_prefix(rest, ",")) {
        if (str_starts_with(*rest, "\\,") || str_starts_with(*rest, "\\\\"))
            *rest = str_skip(*rest, 1);
        buffer_add_char(&term, rest->ptr[0]);
        *rest = str_skip(*rest, 1);
    }
    return arena_copy(arena, buffer_str(&term));
}

static struct error *add_term(struct store_query *query, struct tag term)
{
    int64_t first_ns, last_ns;
    uint64_t id;
    if (str_is(term.key, "since")) {
        TRY(date_parse(term.value, &first_ns, &last_ns));
        query->since_ns = MAX(query->since_ns, first_ns);
    } else if (str_is(term.key, "until")) {
        TRY(date_parse(term.value, &first_ns, &last_ns));
        query->until_ns = MIN(query->until_ns, last_ns);
    } else if (!str_is(term.key, "id")) {
        tag_list_insert(&query->tags, term);
    } else if (number_parse_hex(term.value, &id)) {
        VEC_PUSH(&query->ids, id);
    } else {
        return error_new("'%.*s' is not the id of a run", STR_ARGS(term.value));
    }
    return NULL;
}

struct error *store_query_parse(struct str text, struct store_query *query)
{
    *query = (struct store_query){.since_ns = INT64_MIN, .until_ns = INT64_MAX};
    if (str_starts_with(text, STORE_PREFIX))
        text = str_skip(text, strlen(STORE_PREFIX));
    const char *start = (text = str_trim(text)).ptr;
    while (text.len) {
        bool follows_comma = text.ptr != start;
        struct str words = take_term(&text, &query->arena);
        if (follows_comma && !str_find_char(words, '='))
            return error_new("'%.*s' is not KEY=VALUE; repeat the key for another value, or write "
                             "a value's comma as \\,",
                             STR_ARGS(words));
        struct tag term;
        TRY(split_term(words, &term));
        TRY(add_term(query, term));
    }
    return NULL;
}

void store_query_deinit(struct store_query *query)
{
    VEC_FREE(&query->tags);
    VEC_FREE(&query->ids);
    arena_deinit(&query->arena);
}

bool store_query_is_empty(const struct store_query *query)
{
    return !query->tags.len && !query->ids.len && query->since_ns == INT64_MIN &&
           query->until_ns == INT64_MAX;
}
