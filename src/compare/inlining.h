// Recognizes time that only moved between a function and its callers.
//
// When a compiler stops inlining a function, and no debug information says so, that function
// appears with a cost of its own and its caller gets cheaper by as much. Both changes are
// significant, and neither is real. The remedy is to merge the callee into the caller on both
// sides, as if it were always inlined, and to test again. The time is then reported as a *move*,
// and whatever really changed still shows.
//
// There are two ways to find such pairs. One starts from a significant cause and looks at its
// callers. The other starts from *one-sided* functions, which only one side has, and so also finds
// many small functions that were inlined together.
#pragma once

#include "compare/verdict.h"

// The t that a caller's opposite change must reach. It is below CLEAR_T because the place, sign and
// size of that change were all predicted. With five runs a side, noise exceeds it 1.8% of the time.
// The value is a rule of thumb (see compare.h).
#define OFFSET_T 2.5

// Looks whether the callers of a cause's function changed by as much the other way. If so, it
// merges callee into caller in `counts`, as if it were inlined on both sides, adds to `moves`, in
// counts, and returns true. Whatever really changed then shows in another test.
bool inlining_absorb(struct counts *counts, const change_list *causes, move_list *moves);

// Sums the moves between the same two functions, drops those below `least`, and puts the largest
// first.
void moves_rank(move_list *moves, double least);

// Finds the callers that make up for their one-sided callees, and merges those into them in
// `counts`. Adds to `moves`, in counts, and returns whether it merged any. A caller's one-sided
// callees are merged together, since nothing tells which of them a remaining change is in.
bool one_sided_absorb(struct counts *counts, move_list *moves);
