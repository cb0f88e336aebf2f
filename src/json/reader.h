// Pulls JSON (RFC 8259) from an input, value by value, through a buffer of fixed size.
//
//     JSON_EACH_KEY (json, key) {
//         if (str_is(key, "id"))
//             node.id = json_read_int(json);
//     }
//     TRY(json_check(json));
//
// The reader builds no tree, so a file of any size takes little memory. After its first failure all
// loops end and all reads give zero, so a parser can read a whole record and check once. A value
// that a loop's body leaves unread is skipped. Break out of a loop only to stop reading altogether.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "io/input.h"

enum json_type {
    JSON_NONE, // after a failure
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

// A zeroed reader is safe to deinit.
struct json_reader {
    bool failed;

    // The rest is private.
    const char *at, *end; // in `window`; a NUL stands at `end`
    bool awaits_value;
    bool is_first; // nothing has been read of the innermost container
    bool has_ended;
    struct buffer closers; // ']' or '}' for each open container
    struct buffer scratch; // a string with escapes, or one that crossed the window's end
    char *window;
    uint64_t window_offset, line, max_open;
    struct input *input; // or else `text`
    struct str text;
    const struct limits *limits;
    struct error *error;
};

typedef VEC(int64_t) int_list;

// Both borrow their source.
void json_reader_init(struct json_reader *json, struct input *input);
void json_reader_init_text(struct json_reader *json, struct str text);
void json_reader_deinit(struct json_reader *json);

// A copy of the first failure, which names its place and cause, or NULL.
MUST_CHECK struct error *json_check(const struct json_reader *json);

// Whether the failure is that the input ended too soon.
static inline bool json_is_cut(const struct json_reader *json)
{
    return error_is(json->error, ERROR_CUT_SHORT);
}

// Like json_check, after the top value: only white space may follow.
MUST_CHECK struct error *json_finish(struct json_reader *json);

// Fails at the present place, unless the reader has failed already.
void json_fail(struct json_reader *json, const char *format, ...) PRINTF_LIKE(2);

// Outside any container, passes over other text up to and including `marker`, after which a value
// is expected. Returns false if the input ends first.
bool json_seek(struct json_reader *json, const char *marker);

// The type of the value that comes next.
enum json_type json_peek(struct json_reader *json);

// These fail if the value has another type, except that a number may be in quotes, as some
// exporters write it. Text, a key's too, is valid until the reader's next call. Its bytes are the
// file's, except that an unpaired surrogate becomes U+FFFD.
struct str json_read_string(struct json_reader *json);
bool json_read_bool(struct json_reader *json);
double json_read_float(struct json_reader *json);
struct str json_read_number_text(struct json_reader *json);
int64_t json_read_int(struct json_reader *json); // 2.0 and 1e3 are integers too

// The number times 10 to the power of `decimals`, rounded: with 3, microseconds as nanoseconds.
// It is exact where a double would not be.
int64_t json_read_scaled(struct json_reader *json, int decimals);

// Reads a value of any type, and says whether it was a number, in quotes or not.
bool json_try_float(struct json_reader *json, double *number);

// A line or column, counted from 1. Writers put 0, -1, null or a text where they know none, and
// all of those give 0.
uint32_t json_read_position(struct json_reader *json);

// A string, or else the empty text for a value of any other type.
struct str json_read_text(struct json_reader *json);

// Reads the value if it is null, and says whether it was.
bool json_take_null(struct json_reader *json);

// Passes over a value of any type. It is still checked.
void json_skip(struct json_reader *json);

// Adds an array of integers to `list`, much faster than a loop would. A null gives `if_null`.
void json_read_ints(struct json_reader *json, int_list *list, int64_t if_null);

// Containers. The `next` functions return false, and leave the container, at its end.
void json_enter_object(struct json_reader *json);
bool json_next_key(struct json_reader *json, struct str *key);
void json_enter_array(struct json_reader *json);
bool json_next_item(struct json_reader *json);
bool json_next_item_loosely(struct json_reader *json); // a comma may follow the last item

// As json_read_ints, for the next items of an array that has been entered: fills `into` and
// returns how many it holds. Fewer than `room` means that the array has been left.
size_t json_next_ints(struct json_reader *json, int64_t *into, size_t room, int64_t if_null);

// The same for json_read_scaled, with `decimals` from 0 to 9.
size_t json_next_scaled(struct json_reader *json, int64_t *into, size_t room, int decimals);

#define JSON_EACH_KEY(json, key) \
    for (struct str key = (json_enter_object(json), STR("")); json_next_key(json, &key);)
#define JSON_EACH_ITEM(json) for (json_enter_array(json); json_next_item(json);)

// How many containers are open.
static inline size_t json_depth(const struct json_reader *json)
{
    return json->closers.len;
}

// Walks objects that hold more of their kind in an array "children", without recursion.
struct json_tree {
    struct json_reader *json;
    id_list parents; // of the nodes so far, numbered as they open; NO_ID for the root
    uint32_t node;   // whose key was given last
};

// The reader's next value is the root.
static inline struct json_tree json_tree_of(struct json_reader *json)
{
    return (struct json_tree){.json = json};
}

// Gives each key but "children" of each node, as json_next_key would. A node's keys may come
// before, between and after those of its descendants.
bool json_tree_next_key(struct json_tree *tree, struct str *key);

void json_tree_deinit(struct json_tree *tree);
