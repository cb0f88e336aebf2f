#include "query/stack_map.h"

#include "base/memory.h"

// Where no root is added and no two locations merge, as in folded text, the tree keeps its shape.
static bool move_if_same_shape(const struct stack_map *map, struct frame_namer *namer)
{
    const struct profile *profile = namer->profile;
    struct stack_table *to = &namer->dict->stacks;
    if (!map->spare || to->nodes.len > 1 || !map->has_one_root)
        return false;
    AUTO_FREE uint32_t *names = NEW(uint32_t, profile->code.locations.len);
    CLEANUP(id_list_deinit) id_list uses = {0};
    for (uint32_t location = 0; location < profile->code.locations.len; location++) {
        struct frame_name_range range = frame_namer_location(namer, location);
        names[location] = range.first_name;
        VEC_RESIZE(&uses, stack_dict_name_count(namer->dict), 0);
        if (range.count > 1 || uses.items[names[location]]++)
            return false;
    }
    stacks_move_renamed(to, map->spare, names);
    return true;
}

static void find_junctions(struct stack_map *map, const struct profile *profile)
{
    const struct stack_node *nodes = profile->stacks.nodes.items;
    id_set_init(&map->junctions, profile->stacks.nodes.len);
    id_set_add(&map->junctions, EMPTY_STACK);
    for (uint32_t stack = 1; stack < profile->stacks.nodes.len; stack++)
        if (nodes[stack].parent != stack - 1)
            id_set_add(&map->junctions, nodes[stack].parent);
    VEC_EACH (stack, &profile->samples.stacks)
        id_set_add(&map->junctions, *stack);
    map->junction_count = id_set_number(&map->junctions);
    map->stacks = NEW(uint32_t, map->junction_count);
    map->tags = NEW(uint16_t, map->junction_count);
}

void stack_map_set_root(struct stack_map *map, struct frame_namer *namer, uint32_t root)
{
    if (map->tags && map->root == root)
        return;
    map->root = root;
    if (!map->tags) {
        if ((map->is_identity = move_if_same_shape(map, namer)))
            return;
        find_junctions(map, namer->profile);
        // Growing by steps would leave holes in the heap.
        VEC_RESERVE(&namer->dict->stacks.nodes, namer->profile->stacks.nodes.len);
    }
    if (!++map->tag) {
        memset(map->tags, 0, map->junction_count * sizeof *map->tags);
        map->tag++;
    }
    map->stacks[EMPTY_STACK] = root;
    map->tags[EMPTY_STACK] = map->tag;
}

// The rank of `stack` if it is a junction, or else NO_ID.
static uint32_t junction_at(const struct stack_map *map, uint32_t stack)
{
    return id_set_has(&map->junctions, stack) ? id_set_rank(&map->junctions, stack) : NO_ID;
}

uint32_t stack_map_get(struct stack_map *map, struct frame_namer *namer, uint32_t stack)
{
    const struct stack_table *from = &namer->profile->stacks;
    struct stack_table *to = &namer->dict->stacks;
    if (map->is_identity)
        return stack;
    uint16_t tag = map->tag;

    // Both lists run from the leaf inwards. `unknown` has an entry for each name: the junction
    // that ends with it, or NO_ID.
    id_list unknown = map->unknown;
    id_list names = map->names;
    unknown.len = names.len = 0;
    uint32_t junction;
    while ((junction = junction_at(map, stack)) == NO_ID || map->tags[junction] != tag) {
        struct frame_name_range range = frame_namer_location(namer, from->nodes.items[stack].item);
        for (uint32_t i = range.count; i--;) {
            VEC_PUSH(&unknown, i + 1 == range.count ? junction : NO_ID);
            VEC_PUSH(&names, i ? namer->frames.items[range.first + i].name : range.first_name);
        }
        stack = from->nodes.items[stack].parent;
    }
    map->unknown = unknown;
    map->names = names;

    ids_reverse(names.items, names.len);
    uint32_t result = stacks_extend(to, map->stacks[junction], names.items, names.len);
    uint32_t prefix = result;
    VEC_EACH (source, &unknown) {
        if (*source != NO_ID) {
            map->stacks[*source] = prefix;
            map->tags[*source] = tag;
        }
        prefix = to->nodes.items[prefix].parent;
    }
    return result;
}

void stack_map_deinit(struct stack_map *map)
{
    id_set_deinit(&map->junctions);
    free(map->stacks);
    free(map->tags);
    VEC_FREE(&map->unknown);
    VEC_FREE(&map->names);
}
