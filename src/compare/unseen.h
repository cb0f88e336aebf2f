// Keeps a verdict from taking blindness for a change.
//
// A recording lacks the allocations and locks of a program that couldn't be seen into, such as a
// static one. If only one side has such a gap, then less on that side proves nothing. More still
// does.
#pragma once

#include "compare/verdict.h"

// Whether the set is of allocations or locks, and some of that side's were not seen.
bool side_has_unseen(const struct run_set *set, enum side side);

// The side that alone has unseen ones, or SIDE_COUNT.
enum side find_blind_side(const struct run_set *set);

// Whether the total differs in the way that the blind side would explain. It is then untested.
bool total_may_be_unseen(const struct verdict *verdict);

// Takes back the findings that the blind side would explain.
void unseen_discount(struct verdict *verdict);
