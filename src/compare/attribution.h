// From significant features, which overlap, to a few causes that share no stack. A slow leaf makes
// all its callers significant, and a busier caller all its callees; one name explains either.
#pragma once

#include "compare/verdict.h"

// A t that is plain to see in a series that wasn't picked from many.
#define CLEAR_T 3.0

// `p` is by tested feature: its adjusted p-value if it is significant, and else NaN. Adds the
// causes to the verdict's changes, with estimates in counts, and sets `cause_of_slot` to a place in
// that list or to NO_ID.
void causes_find(const struct counts *counts, const struct features *features, const double *p,
                 struct verdict *verdict, uint32_t *cause_of_slot);
