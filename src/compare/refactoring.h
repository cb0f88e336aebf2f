// Undoes the refactorings that move time from one function's own code to another's.
//
// When a function is renamed, inlined, split or merged, its own time falls and a neighbour's rises
// by as much. Both changes are significant, and neither is real. The test for all of these is the
// same: *a change that a neighbour made up for is a move*. The remedy is the same too: the
// functions are joined on both sides, and tested again as one, so that whatever really changed
// still shows.
//
// The more the call graph itself says, the less the amounts have to. In order:
//
//   1. A function that is gone and one that took its place are one function (renames.h).
//   2. A call that only one side has is joined with its host, and with the other such calls there,
//      if they made up for half of it.
//   3. So is a one-sided function with the one that has its callees on the other side.
//   4. Otherwise the amounts must be equal within noise: between a function and its callers,
//      between a function and one-sided ones beside it, or between a one-sided one and its host's
//      caller.
//
// Wrappers and other changes of path move no own time; see rerouting.h.
#pragma once

#include "compare/counts.h"
#include "compare/moves.h"

// Rewrites the stacks in `counts`, adds to `moves`, in counts, and returns whether it did any.
bool refactorings_undo(struct counts *counts, move_list *moves);
