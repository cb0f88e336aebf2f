// Builds a call graph out of a Callgrind file's names and positions.
#pragma once

#include "formats/callgrind/graph.h"

// A function is one in each part of a file, so that the estimate of stacks doesn't depend on which
// labels the profile keeps.
struct function_key {
    uint32_t part, labels;
    uint32_t object, name, file; // strings of the profile
};

struct position {
    uint32_t file, line;
    uint64_t address;
};

struct graph_builder {
    struct profile *profile;
    bool has_symbols; // the names are valgrind's, and not those of some scripting language
    struct call_graph graph;
    struct intern_table function_keys, site_keys, edge_keys;
    id_list shown_names; // by string; NO_ID until needed
};

// This and the next two return the id of an equal entry if there is one.
uint32_t graph_add_function(struct graph_builder *builder, struct function_key key);

uint32_t graph_add_site(struct graph_builder *builder, uint32_t function, struct position position);

uint32_t graph_add_edge(struct graph_builder *builder, struct call_edge edge);

// Some writers leave out a callee's file. Points calls to a function that has no sites at one that
// has, and that differs by its file alone.
void graph_mend_calls(struct graph_builder *builder);

void graph_builder_deinit(struct graph_builder *builder);
