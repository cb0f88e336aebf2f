// Maps a run's stacks to a space's when every frame is kept in its place.
//
// Stacks share most of their frames. The map remembers the result for each prefix at which
// stacks part or end, so a stack costs only the frames that no earlier one had.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/spelling.h"
#include "base/id_set.h"

// Samples under different root frames can't share results, so each is tagged with its roots.
enum { STACK_MAP_MOST_ROOTS = UINT8_MAX };

// Set `from`; the rest starts as zeros.
struct stack_map {
    struct stack_table *from; // the run's, which may be emptied into the space
    bool is_identity;         // the space has taken over the run's stacks
    struct id_set junctions;  // the run's stacks at which others part, or that have a sample
    uint32_t *stacks;         // by rank among those
    uint8_t *tags; // likewise: one more than the place in `roots`, or 0 where nothing is known
    struct {
        uint32_t stack;
        bool is_java;
    } roots[STACK_MAP_MOST_ROOTS];
    size_t root_count;
    id_list unknown, names;
};

// Returns the tag for samples whose root frames make up the space's stack `root`, or 0 if there
// have been too many others.
uint8_t stack_map_tag(struct stack_map *map, uint32_t root, bool is_java);

// Returns the tag's root stack with the names of a sample's `stack` on top of it. Get all tags
// first.
uint32_t stack_map_get(struct stack_map *map, struct speller *speller, uint8_t tag, uint32_t stack);

void stack_map_deinit(struct stack_map *map);
