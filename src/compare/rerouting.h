// Tells a real change in a function's inclusive time from a change in who calls whom.
//
// Put a wrapper around the main loop, and a new function has all of the program's time. Nothing got
// slower, though: every function under the wrapper has the same own time as before, and what it
// gained on the new path it lost on the old one. So the test is to follow each function's own time.
// A feature is *rerouted* if its change is made up for by the same functions outside it. That holds
// as well for a call that moved to another caller, and for stacks that were cut short on one side.
#pragma once

#include "compare/features.h"
#include "compare/moves.h"

// Fills `rerouted` by feature with the amount that was made up for, or 0 if the feature's change is
// mostly real. Goes by the slots that are not `is_taken`.
void rerouting_find(const struct counts *counts, const struct features *features,
                    const bool *is_taken, double *rerouted);

// Adds a move that says where a rerouted function's callees came from or went to, if that shows.
void rerouting_describe(const struct counts *counts, const struct features *features,
                        uint32_t feature, double amount, move_list *moves);
