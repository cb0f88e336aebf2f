#include "formats/callgrind/builder.h"

#include "base/memory.h"

void graph_builder_deinit(struct graph_builder *builder)
{
    call_graph_deinit(&builder->graph);
    intern_deinit(&builder->function_keys);
    intern_deinit(&builder->site_keys);
    intern_deinit(&builder->edge_keys);
    VEC_FREE(&builder->shown_names);
}

uint32_t graph_add_function(struct graph_builder *builder, struct function_key key)
{
    uint32_t id = intern_add_array(&builder->function_keys, &key, 1, sizeof key) - 1;
    if (id == builder->graph.labels.len)
        VEC_PUSH(&builder->graph.labels, key.labels);
    return id;
}

static const struct function_key *key_of(const struct graph_builder *builder, uint32_t function)
{
    return (const void *)intern_get(&builder->function_keys, function + 1).ptr;
}

// valgrind tells levels of recursion apart as "f'2", and callers as "f'caller". They stay apart in
// the graph, which improves the estimate, but are shown as one function.
static struct str without_context(struct str name)
{
    size_t depth = 0; // Rust has lifetimes in brackets
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        if (c == '\'' && i && (!depth || name.ptr[i - 1] == ')'))
            return str_first(name, i);
        if (c == '<' && !str_ends_with(str_first(name, i), "operator") &&
            !str_ends_with(str_first(name, i), "operator<"))
            depth++;
        depth -= depth && c == '>';
    }
    return name;
}

static uint32_t shown_name(struct graph_builder *builder, uint32_t name)
{
    if (!builder->has_symbols)
        return name;
    if (name >= builder->shown_names.len)
        VEC_RESIZE(&builder->shown_names, (size_t)name + 1, 0xff);
    uint32_t *shown = &builder->shown_names.items[name];
    if (*shown == NO_ID)
        *shown = profile_intern(builder->profile,
                                without_context(profile_string(builder->profile, name)));
    return *shown;
}

uint32_t graph_add_site(struct graph_builder *builder, uint32_t function, struct position position)
{
    struct profile *profile = builder->profile;
    uint64_t key[] = {function, (uint64_t)position.file << 32 | position.line,
                      profile->needs.addresses ? position.address : NO_ADDRESS};
    uint32_t id = intern_add_array(&builder->site_keys, key, COUNT_OF(key), sizeof *key) - 1;
    if (id < builder->graph.sites.len)
        return id;
    const struct function_key *names = key_of(builder, function);
    struct frame frame = {shown_name(builder, names->name), position.file, position.line,
                          builder->has_symbols ? FRAME_SYMBOL : 0};
    struct location location = {
        names->object ? profile_add_module(profile, (struct module){names->object}) : 0,
        profile_add_frames(profile, &frame, 1), key[2]};
    VEC_PUSH(&builder->graph.sites, {function, profile_add_location(profile, location)});
    return id;
}

uint32_t graph_add_edge(struct graph_builder *builder, struct call_edge edge)
{
    uint32_t id = intern_add_array(&builder->edge_keys, &edge, 1, sizeof edge) - 1;
    if (id == builder->graph.edges.len)
        VEC_PUSH(&builder->graph.edges, edge);
    return id;
}

static struct str without_file(const struct function_key *key)
{
    return (struct str){(const char *)key, offsetof(struct function_key, file)};
}

void graph_mend_calls(struct graph_builder *builder)
{
    struct call_graph *graph = &builder->graph;
    AUTO_FREE bool *has_sites = NEW(bool, graph->labels.len);
    CLEANUP(intern_deinit) struct intern_table names = {0};
    CLEANUP(id_list_deinit) id_list by_name = {0};
    VEC_EACH (site, &graph->sites) {
        if (!has_sites[site->function] &&
            intern_add(&names, without_file(key_of(builder, site->function))) > by_name.len)
            VEC_PUSH(&by_name, site->function);
        has_sites[site->function] = true;
    }
    VEC_EACH (edge, &graph->edges) {
        if (has_sites[edge->callee])
            continue;
        uint32_t name = intern_find(&names, without_file(key_of(builder, edge->callee)));
        if (name != NO_ID && name <= by_name.len)
            edge->callee = by_name.items[name - 1];
    }
}
