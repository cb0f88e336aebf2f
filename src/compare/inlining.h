// Time that only passed between a function and its callers, as when inlining changes.
#pragma once

#include "compare/verdict.h"

// A caller's change needs less than CLEAR_T, because its place, sign and size were all foretold.
#define OFFSET_T 2.5

// Looks whether the callers of a cause's function changed by as much the other way. If so, it
// merges callee into caller in `counts`, as if it were inlined on both sides, adds to `moves`, in
// counts, and returns true. Whatever really changed then shows in another test.
bool inlining_absorb(struct counts *counts, const change_list *causes, move_list *moves);

// Sums the moves between the same two functions, drops those below `least`, and puts the largest
// first.
void moves_rank(move_list *moves, double least);

// Finds the callers that make up for their lone callees, and merges those into them in `counts`, as
// if they were inlined on both sides. Adds to `moves`, in counts, and returns whether it merged
// any. A caller's lone callees go together, since nothing tells which of them a remaining change
// is in.
bool one_sided_absorb(struct counts *counts, move_list *moves);
