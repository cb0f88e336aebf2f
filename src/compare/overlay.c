#include "compare/overlay.h"

#include "base/memory.h"
#include "compare/blame.h"

struct graph_node {
    double self[SIDE_COUNT], inclusive[SIDE_COUNT];
    uint32_t host; // a stack
    uint32_t call; // a place in the graph's calls, plus one; 0 if no sample is blamed on it
};

static void weigh_slots(struct overlay *graph)
{
    const struct stack_dict *dict = &graph->counts->set->dict;
    AUTO_FREE const struct slot **last_seen = NEW(const struct slot *, graph->function_count);
    CLEANUP(id_list_deinit) id_list functions = {0};
    VEC_EACH (slot, &graph->counts->slots) {
        if (!slot_is_used(slot))
            continue;
        uint32_t stack = stack_blamed_part(dict, slot->stack);
        means_add(graph->nodes[stack].self, slot->means);
        means_add(graph->functions[stack_leaf_function(dict, stack)].self, slot->means);
        stack_functions(dict, stack, &functions);
        VEC_EACH (function, &functions) {
            if (last_seen[*function] != slot)
                means_add(graph->functions[*function].inclusive, slot->means);
            last_seen[*function] = slot;
        }
    }
    for (size_t stack = graph->node_count - 1; stack != EMPTY_STACK; stack--) {
        struct graph_node *node = &graph->nodes[stack];
        means_add(node->inclusive, node->self);
        means_add(graph->nodes[dict->stacks.nodes.items[stack].parent].inclusive, node->inclusive);
    }
}

static uint32_t function_at(const struct overlay *graph, uint32_t stack)
{
    return stack == EMPTY_STACK ? 0 : stack_leaf_function(&graph->counts->set->dict, stack);
}

static bool is_one_sided(const struct overlay *graph, uint32_t function)
{
    return means_are_one_sided(graph->functions[function].inclusive);
}

// A function is never its own host.
static void add_frame(struct overlay *graph, uint32_t stack, uint32_t parent)
{
    struct graph_node *node = &graph->nodes[stack];
    uint32_t function = function_at(graph, stack);
    node->host = parent;
    if (is_one_sided(graph, function_at(graph, parent)))
        node->host = graph->nodes[parent].host;
    if (function_at(graph, node->host) == function)
        node->host = graph->nodes[node->host].host;
    uint32_t key[] = {function_at(graph, node->host), function};
    node->call = intern_add_array(&graph->keys, key, COUNT_OF(key), sizeof *key);
    if (node->call > graph->calls.len)
        VEC_PUSH(&graph->calls, {key[0], function, .target = NO_ID});
    struct call *call = &graph->calls.items[node->call - 1];
    means_add(call->self, node->self);
    means_add(call->inclusive, node->inclusive);
    call->is_direct |= node->host == parent;
}

static void find_calls(struct overlay *graph)
{
    const struct stack_dict *dict = &graph->counts->set->dict;
    struct heaviest {
        double callee, callers[SIDE_COUNT];
    };
    AUTO_FREE struct heaviest *heaviest = NEW(struct heaviest, graph->function_count);
    for (uint32_t stack = 1; stack < graph->node_count; stack++) {
        uint32_t parent = dict->stacks.nodes.items[stack].parent;
        uint32_t function = function_at(graph, stack), caller = function_at(graph, parent);
        double weight = means_sum(graph->nodes[stack].inclusive);
        if (weight == 0 || name_is_wait(dict, function))
            continue;
        add_frame(graph, stack, parent);
        if (!is_one_sided(graph, function) && weight > heaviest[caller].callee) {
            heaviest[caller].callee = weight;
            graph->functions[caller].main_callee = function;
        }
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++)
            if (graph->nodes[stack].inclusive[side] > heaviest[function].callers[side]) {
                heaviest[function].callers[side] = graph->nodes[stack].inclusive[side];
                graph->functions[function].main_callers[side] = caller;
            }
    }
}

static void find_main_calls(struct overlay *graph)
{
    VEC_EACH (call, &graph->calls) {
        const struct call **main = &graph->functions[call->function].main_call;
        if (!*main || means_sum(call->inclusive) > means_sum((*main)->inclusive))
            *main = call;
    }
}

void overlay_init(struct overlay *graph, struct counts *counts, const double *noise)
{
    const struct stack_dict *dict = &counts->set->dict;
    *graph = (struct overlay){
        .counts = counts,
        .function_count = stack_dict_name_count(dict),
        .functions = NEW(struct function_cost, stack_dict_name_count(dict)),
        .node_count = dict->stacks.nodes.len,
        .nodes = NEW(struct graph_node, dict->stacks.nodes.len),
    };
    for (uint32_t name = 0; name < graph->function_count; name++) {
        graph->functions[name].noise = noise[name];
        graph->functions[name].is_library =
            dict->origins.items[name].is_runtime &&
            !str_starts_with(stack_dict_name(dict, name), "std::"); // mostly templates
    }
    weigh_slots(graph);
    find_calls(graph);
    find_main_calls(graph);
}

void overlay_deinit(struct overlay *graph)
{
    free(graph->functions);
    free(graph->nodes);
    VEC_FREE(&graph->calls);
    intern_deinit(&graph->keys);
}

struct call *overlay_find(const struct overlay *graph, uint32_t host, uint32_t function)
{
    uint32_t key[] = {host, function};
    uint32_t id = intern_find(&graph->keys, (struct str){(char *)key, sizeof key});
    return id == NO_ID ? NULL : &graph->calls.items[id - 1];
}

static const struct call *edit_at(const struct overlay *graph, uint32_t stack)
{
    uint32_t id = graph->nodes[stack].call;
    return id && graph->calls.items[id - 1].target != NO_ID ? &graph->calls.items[id - 1] : NULL;
}

// Returns, by stack, whether a slot that is in use has it or passes through it.
static bool *find_live_stacks(const struct overlay *graph)
{
    const struct stack_node *nodes = graph->counts->set->dict.stacks.nodes.items;
    bool *is_live = NEW(bool, graph->node_count);
    VEC_EACH (slot, &graph->counts->slots)
        is_live[slot->stack] = slot_is_used(slot);
    for (size_t stack = graph->node_count - 1; stack != EMPTY_STACK; stack--)
        is_live[nodes[stack].parent] |= is_live[stack];
    return is_live;
}

// Returns, by stack, what the edits make of it.
static uint32_t *edit_stacks(const struct overlay *graph)
{
    AUTO_FREE bool *is_live = find_live_stacks(graph);
    struct stack_table *table = &graph->counts->set->dict.stacks;
    uint32_t *edited = NEW(uint32_t, graph->node_count);
    for (uint32_t stack = 1; stack < graph->node_count; stack++) {
        struct stack_node node = table->nodes.items[stack];
        const struct call *edit = edit_at(graph, stack);
        uint32_t parent = edited[node.parent];
        if (edit && edit->target == edit->host)
            edited[stack] = parent;
        else if (edit && !edit->is_own_time_only)
            edited[stack] = stacks_push(table, parent, edit->target);
        else if (parent == node.parent || !is_live[stack])
            edited[stack] = stack;
        else
            edited[stack] = stacks_push(table, parent, node.item);
    }
    return edited;
}

bool overlay_apply(const struct overlay *graph)
{
    bool has_edits = false;
    VEC_EACH (call, &graph->calls)
        has_edits |= call->target != NO_ID;
    if (!has_edits)
        return false;
    struct counts *counts = graph->counts;
    AUTO_FREE uint32_t *edited = edit_stacks(graph);
    AUTO_FREE uint32_t *stacks = NEW(uint32_t, counts->slots.len);
    for (size_t slot = 0; slot < counts->slots.len; slot++) {
        uint32_t stack = counts->slots.items[slot].stack;
        const struct call *edit = edit_at(graph, stack);
        if (!edit) {
            stacks[slot] = edited[stack];
            continue;
        }
        // Own time goes to a caller or right under the host, past any frames in between.
        uint32_t host = graph->nodes[stack].host, outer = graph->nodes[host].host;
        if (edit->target == edit->host)
            stacks[slot] = edited[host];
        else if (!edit->is_own_time_only)
            stacks[slot] = edited[stack];
        else if (edit->target == function_at(graph, outer))
            stacks[slot] = edited[outer];
        else
            stacks[slot] = stacks_push(&counts->set->dict.stacks, edited[host], edit->target);
    }
    counts_restack(counts, stacks);
    return true;
}
