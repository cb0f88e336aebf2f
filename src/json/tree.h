// Walks objects that hold more of their kind in an array "children", without recursion.
#pragma once

#include "json/reader.h"

// Set `json`, whose next value is the root; the rest starts as zeros.
struct json_tree {
    struct json_reader *json;
    id_list parents; // of the nodes so far, numbered as they open; NO_ID for the root
    uint32_t node;   // whose key was given last
};

// Gives each key but "children" of each node, as json_next_key would. A node's keys may come
// before, between and after those of its descendants.
bool json_tree_next_key(struct json_tree *tree, struct str *key);

void json_tree_deinit(struct json_tree *tree);
