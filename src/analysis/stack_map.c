#include "analysis/stack_map.h"

#include "base/memory.h"

uint8_t stack_map_tag(struct stack_map *map, uint32_t root, bool is_java)
{
    size_t place = 0;
    while (place < map->root_count &&
           (map->roots[place].stack != root || map->roots[place].is_java != is_java))
        place++;
    if (place == STACK_MAP_MOST_ROOTS)
        return 0;
    map->roots[place].stack = root;
    map->roots[place].is_java = is_java;
    map->root_count = MAX(map->root_count, place + 1);
    return (uint8_t)(place + 1);
}

// Where no root is added and no two locations merge, as in folded text, the tree keeps its shape.
static bool copy_if_same_shape(const struct stack_map *map, struct speller *speller)
{
    const struct run *run = speller->run;
    struct stack_table *to = &speller->space->stacks;
    if (to->nodes.len > 1 || map->root_count > 1)
        return false;
    AUTO_FREE uint32_t *names = NEW(uint32_t, run->code.locations.len);
    CLEANUP(id_list_deinit) id_list uses = {0};
    for (uint32_t location = 0; location < run->code.locations.len; location++) {
        struct spelled_range range = speller_location(speller, location, map->roots[0].is_java);
        names[location] = speller->frames.items[range.first].name;
        VEC_RESIZE(&uses, space_name_count(speller->space), 0);
        if (range.count > 1 || uses.items[names[location]]++)
            return false;
    }
    stacks_copy_renamed(to, &run->stacks, names);
    return true;
}

uint32_t stack_map_get(struct stack_map *map, struct speller *speller, uint8_t tag, uint32_t stack)
{
    const struct stack_table *from = &speller->run->stacks;
    struct stack_table *to = &speller->space->stacks;
    if (!map->tags && !map->is_identity)
        map->is_identity = copy_if_same_shape(map, speller);
    if (map->is_identity)
        return stack;
    if (!map->tags) {
        map->stacks = NEW(uint32_t, from->nodes.len);
        map->tags = NEW(uint8_t, from->nodes.len);
    }
    bool is_java = map->roots[tag - 1].is_java;
    map->stacks[EMPTY_STACK] = map->roots[tag - 1].stack;
    map->tags[EMPTY_STACK] = tag;

    // Both lists run from the leaf inwards. `unknown` has an entry for each name: the run's stack
    // that ends with it, or NO_ID for a name that another of its location follows.
    id_list unknown = map->unknown;
    id_list names = map->names;
    unknown.len = names.len = 0;
    for (; map->tags[stack] != tag; stack = from->nodes.items[stack].parent) {
        struct spelled_range range =
            speller_location(speller, from->nodes.items[stack].item, is_java);
        for (uint32_t i = range.count; i--;) {
            VEC_PUSH(&unknown, i + 1 == range.count ? stack : NO_ID);
            VEC_PUSH(&names, speller->frames.items[range.first + i].name);
        }
    }
    map->unknown = unknown;
    map->names = names;

    ids_reverse(names.items, names.len);
    uint32_t result = stacks_extend(to, map->stacks[stack], names.items, names.len);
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
    free(map->stacks);
    free(map->tags);
    VEC_FREE(&map->unknown);
    VEC_FREE(&map->names);
}
