// Reads the nodes of a call tree.

#include <inttypes.h>

#include "base/number.h"
#include "formats/v8/call_tree.h"
#include "json/reader.h"

// A "file:" URL becomes a path, so that its source can be found.
static uint32_t intern_url(struct call_tree *tree, struct profile *profile, struct str url)
{
    bool is_path = str_starts_with(url, "file:///");
    url = str_skip(url, is_path ? strlen("file://") : 0);
    if (!is_path || !str_find_char(url, '%')) {
        if (!str_equal(url, profile_string(profile, tree->last_file)))
            tree->last_file = profile_intern(profile, url);
        return tree->last_file;
    }
    CLEANUP(buffer_deinit) struct buffer path = {0};
    while (url.len) {
        uint64_t byte;
        bool is_escape = url.ptr[0] == '%' && url.len >= 3 &&
                         number_parse_hex((struct str){url.ptr + 1, 2}, &byte);
        buffer_add_char(&path, is_escape ? (char)byte : url.ptr[0]);
        url = str_skip(url, is_escape ? 3 : 1);
    }
    return profile_intern(profile, buffer_str(&path));
}

static struct str read_optional_text(struct json_reader *json)
{
    return json_take_null(json) ? STR("") : json_read_string(json);
}

static uint32_t read_position(struct json_reader *json, int first)
{
    int64_t number = json_take_null(json) ? -1 : json_read_int(json);
    return number >= first && number < NO_ID ? call_node_position(number - first + 1) : 0;
}

static uint32_t read_id(struct json_reader *json)
{
    int64_t number = json_read_int(json);
    if (call_node_id(number) == NO_ID)
        json_fail(json, "the node id %" PRId64 " is out of range", number);
    return call_node_id(number);
}

// Lines and columns count from `first`.
static void read_frame_member(struct call_tree *tree, struct call_node *node,
                              struct json_reader *json, struct str key, struct profile *profile,
                              int first)
{
    if (str_is(key, "functionName"))
        node->function = profile_intern(profile, read_optional_text(json));
    else if (str_is(key, "url"))
        node->file = intern_url(tree, profile, read_optional_text(json));
    else if (str_is(key, "lineNumber"))
        node->line = read_position(json, first);
    else if (str_is(key, "columnNumber"))
        node->column = read_position(json, first);
}

static void read_line_hits(struct call_tree *tree, struct call_node *node, struct json_reader *json)
{
    node->first_line_hits = (uint32_t)tree->line_hits.len;
    JSON_EACH_ITEM (json) {
        struct line_hits entry = {0};
        JSON_EACH_KEY (json, key) {
            if (str_is(key, "line"))
                entry.line = read_position(json, 1);
            else if (str_is(key, "ticks"))
                entry.hits = call_node_position(json_read_int(json));
        }
        if (entry.hits)
            VEC_PUSH(&tree->line_hits, entry);
    }
    node->line_hits_count = (uint32_t)tree->line_hits.len - node->first_line_hits;
}

static void read_member(struct call_tree *tree, struct call_node *node, struct json_reader *json,
                        struct str key, struct profile *profile)
{
    if (str_is(key, "id")) {
        node->id = read_id(json);
    } else if (str_is(key, "callFrame")) {
        JSON_EACH_KEY (json, frame_key)
            read_frame_member(tree, node, json, frame_key, profile, 0);
    } else if (str_is(key, "hitCount") || str_is(key, "selfSize")) {
        node->own = json_take_null(json) ? 0 : json_read_scaled(json, 0);
        if (node->own < 0)
            json_fail(json, "a node's count or size is negative");
    } else if (str_is(key, "positionTicks")) {
        if (profile->needs.lines && !json_take_null(json))
            read_line_hits(tree, node, json);
    } else {
        read_frame_member(tree, node, json, key, profile, 1); // from before there was a "callFrame"
    }
}

static void read_children(struct call_tree *tree, struct json_reader *json)
{
    if (json_take_null(json))
        return;
    JSON_EACH_ITEM (json)
        VEC_PUSH(&tree->edges, {(uint32_t)tree->nodes.len, read_id(json)});
}

void call_tree_read_list(struct call_tree *tree, struct json_reader *json, struct profile *profile)
{
    JSON_EACH_ITEM (json) {
        struct call_node node = NEW_CALL_NODE;
        JSON_EACH_KEY (json, key) {
            if (str_is(key, "children"))
                read_children(tree, json);
            else if (str_is(key, "parent"))
                node.parent_id = json_take_null(json) ? NO_ID : read_id(json);
            else
                read_member(tree, &node, json, key, profile);
        }
        if (node.id == NO_ID)
            json_fail(json, "a node has no id");
        VEC_PUSH(&tree->nodes, node);
    }
}

void call_tree_read_nested(struct call_tree *tree, struct json_reader *json,
                           struct profile *profile)
{
    CLEANUP(json_tree_deinit) struct json_tree walk = json_tree_of(json);
    uint32_t first = (uint32_t)tree->nodes.len;
    for (struct str key; json_tree_next_key(&walk, &key);) {
        while (tree->nodes.len < first + walk.parents.len) {
            uint32_t parent = walk.parents.items[tree->nodes.len - first];
            VEC_PUSH(&tree->nodes, NEW_CALL_NODE);
            VEC_LAST(&tree->nodes).parent = parent == NO_ID ? NO_ID : first + parent;
        }
        read_member(tree, &tree->nodes.items[first + walk.node], json, key, profile);
    }
}
