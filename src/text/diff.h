// Matches the items of two sequences, as diff does with the lines of two files.
//
// It finds a longest common subsequence by the greedy method of Myers ("An O(ND) Difference
// Algorithm and Its Variations", 1986), whose cost grows with the number of differences.
#pragma once

#include "base/vec.h"

// With more items than this to insert and delete, only the common start and end are matched.
enum { MAX_EDITS = 2000 };

// Returns an array by item of `first`, for the caller to free: the place in `second` of the equal
// item that it is matched with, or NO_ID. The places ascend. An item that is NO_ID equals none.
uint32_t *diff_match(const id_list *first, const id_list *second);
