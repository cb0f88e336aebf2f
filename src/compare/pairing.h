// Finds out how the runs of a comparison were made: in turns, and in which pairs.
//
// Two runs of one round met nearly the same machine, so their difference is free of its drift. A
// run that an experiment recorded states its round, and is paired by that, even if other runs are
// missing. Runs of different experiments have no round in common, and so are not interleaved. Where
// runs only are said to be interleaved, equal sides are paired in the order given.
#pragma once

#include "compare/run_set.h"

// Sets the design's pairs, and puts each side's runs in the order that this needs. Returns whether
// the runs are interleaved, which they are in any case if `is_said_to_be`.
bool run_set_pair(struct run_set *set, bool is_said_to_be);
