// Time that only passed between a function and its callers, as when inlining changes.
#pragma once

#include "analysis/compare/verdict.h"

// Looks whether the callers of a cause's function, or its callees on one side, changed by as much
// the other way. If so, it merges callee into caller in `counts`, as if it were inlined on both
// sides, adds to `moves`, in counts, and returns true. Whatever really changed then shows in
// another test.
bool moves_absorb(struct counts *counts, const change_list *causes, move_list *moves);
