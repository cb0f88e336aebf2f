// Pairs the functions that are gone with the new ones that took their place.
//
// Two functions can be the same only if they have the same host (overlay.h). Among those, the best
// match is the one with the most similar cost, name and callee, and each must be the other's best.
// Pairs are made from the outside in, because every pair becomes the host of what it calls, which
// leaves the functions there few to choose from.
#pragma once

#include "compare/moves.h"
#include "compare/overlay.h"

// Sets the targets of the renamed functions' calls to their new names, and adds to `moves`.
void renames_find(struct overlay *graph, move_list *moves);

// The same, for a function that was given another host too. That leaves little but its cost to go
// by, so the match must be close and without a rival.
void renames_find_elsewhere(struct overlay *graph, move_list *moves);
