#include "json/tree.h"

static void open_node(struct json_tree *tree, uint32_t parent)
{
    json_enter_object(tree->json);
    tree->node = (uint32_t)tree->parents.len;
    VEC_PUSH(&tree->parents, parent);
}

bool json_tree_next_key(struct json_tree *tree, struct str *key)
{
    struct json_reader *json = tree->json;
    if (!tree->parents.len)
        open_node(tree, NO_ID);
    while (!json->failed) {
        if (!json_next_key(json, key)) {
            tree->node = tree->parents.items[tree->node];
            if (tree->node == NO_ID)
                break;
        } else if (!str_is(*key, "children")) {
            return true;
        } else if (json_take_null(json)) {
            continue;
        } else {
            json_enter_array(json);
        }
        if (json_next_item(json))
            open_node(tree, tree->node);
    }
    return false;
}

void json_tree_deinit(struct json_tree *tree)
{
    VEC_FREE(&tree->parents);
}
