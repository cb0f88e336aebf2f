// Reads the nodes of V8's call trees, and links them into stacks. A node may name its parent or its
// children, and may come before either, so the tree is linked only once all of it is read.

#include <inttypes.h>

#include "base/hash.h"
#include "base/number.h"
#include "formats/v8/v8.h"
#include "text/url.h"
#include "json/reader.h"

void call_tree_deinit(struct call_tree *tree)
{
    VEC_FREE(&tree->nodes);
    VEC_FREE(&tree->edges);
    VEC_FREE(&tree->line_hits);
    VEC_FREE(&tree->by_small_id);
    index_deinit(&tree->by_id);
}

void call_tree_append(struct call_tree *tree, const struct call_tree *more)
{
    uint32_t first = (uint32_t)tree->nodes.len;
    VEC_EACH (node, &more->nodes) {
        struct call_node moved = *node;
        moved.parent += node->parent == NO_ID ? 0 : first;
        moved.first_line_hits += (uint32_t)tree->line_hits.len;
        VEC_PUSH(&tree->nodes, moved);
    }
    VEC_EACH (edge, &more->edges)
        VEC_PUSH(&tree->edges, {first + edge->parent, edge->child_id});
    VEC_EACH (entry, &more->line_hits)
        VEC_PUSH(&tree->line_hits, *entry);
}

uint32_t call_tree_find_by_hash(const struct call_tree *tree, uint32_t id)
{
    struct index_probe probe = index_probe(&tree->by_id, hash_integer(id));
    for (uint32_t place; index_next(&tree->by_id, &probe, &place);)
        if (tree->nodes.items[place].id == id)
            return place;
    return NO_ID;
}

static struct error *index_nodes(struct call_tree *tree)
{
    // V8 numbers its nodes from 1, with few gaps.
    VEC_RESIZE(&tree->by_small_id, 4 * tree->nodes.len + 1, 0xff);
    for (uint32_t place = 0; place < tree->nodes.len; place++) {
        uint32_t id = tree->nodes.items[place].id;
        if (id == NO_ID)
            continue;
        if (call_tree_find(tree, id) != NO_ID)
            return error_new("node %" PRIu32 ": it is defined twice", id);
        if (id < tree->by_small_id.len) {
            tree->by_small_id.items[id] = place;
        } else {
            struct index_probe probe = index_probe(&tree->by_id, hash_integer(id));
            index_insert(&tree->by_id, &probe, place);
        }
    }
    return NULL;
}

static struct error *find_parents(struct call_tree *tree, struct warnings *warnings)
{
    size_t orphans = 0;
    VEC_EACH (node, &tree->nodes) {
        if (node->parent_id == NO_ID)
            continue;
        node->parent = call_tree_find(tree, node->parent_id);
        orphans += node->parent == NO_ID;
    }
    if (orphans)
        warnings_add(warnings, WARNING_LOSS, "the callers of %zu node%s are missing", orphans,
                     number_plural(orphans));
    VEC_EACH (edge, &tree->edges) {
        uint32_t child = call_tree_find(tree, edge->child_id);
        if (child == NO_ID) // if it has samples, they are reported as skipped
            continue;
        uint32_t *parent = &tree->nodes.items[child].parent;
        if (*parent != NO_ID && *parent != edge->parent)
            return error_new("node %" PRIu32 ": it has two parents", edge->child_id);
        *parent = edge->parent;
    }
    VEC_FREE(&tree->edges);
    return NULL;
}

static uint32_t add_location(const struct call_node *node, struct profile *profile, uint32_t line)
{
    bool is_collector = str_is(profile_string(profile, node->function), "(garbage collector)");
    struct frame frame = {
        .function = node->function ?: profile_intern(profile, STR("(anonymous)")),
        .file = node->file,
        .line = line,
        .flags = is_collector ? FRAME_GC : 0,
        .start_line = node->line,
        .column = line == node->line ? node->column : 0,
    };
    return profile_add_frame_location(profile, frame);
}

uint32_t call_node_stack_at(const struct call_node *node, struct profile *profile, uint32_t line)
{
    if (!line || node->stack == EMPTY_STACK)
        return node->stack;
    return stacks_push(&profile->stacks, profile->stacks.nodes.items[node->stack].parent,
                       add_location(node, profile, line));
}

// Most nodes repeat the frame of an earlier one with their name. `namesakes` is a cache of those.
static uint32_t location_of(const struct call_tree *tree, uint32_t place, id_list *namesakes,
                            struct profile *profile)
{
    const struct call_node *node = &tree->nodes.items[place];
    uint32_t *last = &namesakes->items[node->function % (uint32_t)namesakes->len];
    if (*last != NO_ID) {
        const struct call_node *other = &tree->nodes.items[*last];
        if (other->function == node->function && other->file == node->file &&
            other->line == node->line && other->column == node->column)
            return profile->stacks.nodes.items[other->stack].item;
    }
    *last = place;
    return add_location(node, profile, node->line);
}

static void add_stack(struct call_tree *tree, uint32_t place, id_list *namesakes,
                      struct profile *profile)
{
    struct call_node *node = &tree->nodes.items[place];
    uint32_t below = node->parent == NO_ID ? EMPTY_STACK : tree->nodes.items[node->parent].stack;
    if (node->parent == NO_ID && str_is(profile_string(profile, node->function), "(root)"))
        node->stack = EMPTY_STACK;
    else
        node->stack =
            stacks_push(&profile->stacks, below, location_of(tree, place, namesakes, profile));
}

struct error *call_tree_link(struct call_tree *tree, struct profile *profile,
                             struct warnings *warnings)
{
    TRY(index_nodes(tree));
    TRY(find_parents(tree, warnings));
    struct call_node *nodes = tree->nodes.items;
    CLEANUP(id_list_deinit) id_list namesakes = {0};
    VEC_RESIZE(&namesakes, MIN(tree->nodes.len, intern_count(&profile->strings)), 0xff);
    CLEANUP(id_list_deinit) id_list waiting = {0}; // for their callers, which may come later
    for (uint32_t place = 0; place < tree->nodes.len; place++) {
        for (uint32_t at = place; at != NO_ID && nodes[at].stack == NO_ID; at = nodes[at].parent) {
            if (waiting.len == tree->nodes.len)
                return error_new("node %" PRIu32 ": it is its own ancestor", nodes[at].id);
            VEC_PUSH(&waiting, at);
        }
        while (waiting.len)
            add_stack(tree, waiting.items[--waiting.len], &namesakes, profile);
    }
    return NULL;
}

static uint32_t intern_url(struct call_tree *tree, struct profile *profile, struct str url)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct str path = url_as_path(url, &scratch);
    if (!str_equal(path, profile_string(profile, tree->last_file)))
        tree->last_file = profile_intern(profile, path);
    return tree->last_file;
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
