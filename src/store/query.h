// Tags, dates, and the queries that choose stored runs by them.
//
// A query is a list of terms, as in "benchmark=parse,host=a,host=b,since=7d". A run must have each
// key that is named, with one of the values given for it. `since`, `until` and `id` are no tags,
// and choose by date and id. In a value, a comma or a backslash may follow a backslash.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "text/date.h"

#define STORE_PREFIX "store:" // of a query that stands for a folder of runs

#define TAG_BENCHMARK "benchmark"
#define TAG_COMMIT "commit"

struct tag {
    struct str key, value;
};

// In the order of their keys, which all differ.
struct tag_set {
    const struct tag *items;
    size_t len;
};

typedef VEC(struct tag) tag_list;
void tag_list_deinit(tag_list *tags);

// Returns an empty text if there is no such tag.
struct str tag_set_find(struct tag_set tags, const char *key);

// Does nothing if the value is empty, or the list has that key.
void tag_list_add_default(tag_list *tags, struct tag tag);

// Adds it as a query's term.
void tag_print(struct tag tag, struct buffer *buffer);

// Adds "KEY=VALUE", which it borrows, and keeps the list in order. A key may be given only once.
MUST_CHECK struct error *tag_list_parse(tag_list *tags, struct str text);

// Use store_query_parse to make one. A zeroed struct is safe to deinit.
struct store_query {
    tag_list tags;              // in the order of their keys, which may repeat
    number_list ids;            // empty for any
    int64_t since_ns, until_ns; // both are included
    struct arena arena;
};

// An empty text matches every run. The text is copied, and may start with STORE_PREFIX.
MUST_CHECK struct error *store_query_parse(struct str text, struct store_query *query);
void store_query_deinit(struct store_query *query);

bool store_query_is_empty(const struct store_query *query);

// Whether the term may be the start of a commit's hash, and so matches the whole one too. Only
// values of a hash's size count as whole, so that build 1234567 doesn't match build 12345678.
enum { COMMIT_HASH_SIZE = 40, SHORTEST_ABBREVIATION = 7 };
bool tag_abbreviates_commit(struct tag term);
