// Maps a profile's stacks to a space's when every frame is kept in its place.
//
// Stacks share most of their frames. The map remembers the result for each prefix at which
// stacks part or end, so a stack costs only the frames that no earlier one had.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/id_set.h"
#include "query/frame_name.h"

// Set the first two; the rest starts as zeros.
struct stack_map {
    struct stack_table *spare; // the profile's, if the dictionary may take it over; else NULL
    bool has_one_root;         // stack_map_set_root will be called once
    bool is_identity;          // the dictionary has taken over the profile's stacks
    struct id_set junctions;   // the profile's stacks at which others part, or that have a sample
    uint32_t *stacks;          // by rank among those
    uint16_t *tags;            // likewise; a result holds if it has the current `tag`
    uint32_t junction_count;
    uint16_t tag;
    uint32_t root;
    id_list unknown, names;
};

// Goes on to samples whose root frames make up the dictionary's stack `root`. What is remembered
// under another root is forgotten, so take all the samples of one together.
void stack_map_set_root(struct stack_map *map, struct frame_namer *namer, uint32_t root);

// Returns the root with the names of a sample's `stack` on top of it.
uint32_t stack_map_get(struct stack_map *map, struct frame_namer *namer, uint32_t stack);

void stack_map_deinit(struct stack_map *map);
