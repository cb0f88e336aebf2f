// Functions that only one side has. Each is new or deleted code, or else the other side has it
// inlined, and no debug information to say so.
#pragma once

#include "compare/verdict.h"

// Finds the callers that make up for their lone callees, and merges those into them in `counts`, as
// if they were inlined on both sides. Adds to `moves`, in counts, and returns whether it merged
// any. A caller's lone callees go together, since nothing tells which of them a remaining change
// is in.
bool one_sided_absorb(struct counts *counts, move_list *moves);
