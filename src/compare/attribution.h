// Turns the significant features into a few causes that share no stack.
//
// Significant features overlap. A slower leaf makes all its callers significant, and a caller that
// loops more often does the same to all its callees. In either case one name explains everything.
// The search starts from the strongest feature. It descends to a callee that holds most of the
// change, or climbs to a caller whose other callees changed alike. It reports that function,
// removes its stacks from all the other candidates, and repeats with what is still significant.
// Features whose callees only came by another path (rerouting.h) are passed over.
#pragma once

#include "compare/verdict.h"

// The t at which a change counts as clear, in a follow-up test of something that was not picked
// from many. It is the three-sigma rule: with five runs a side, noise exceeds it in a given
// direction 0.9% of the time, and with many runs 0.13%. Its uses were tuned (see compare.h).
#define CLEAR_T 3.0

// `p` is by tested feature: its adjusted p-value if it is significant, and else NaN. Adds the
// causes to the verdict's changes, with estimates in counts, adds the rerouted calls to its moves,
// and sets `cause_of_slot` to a place in that list or to NO_ID.
void causes_find(const struct counts *counts, const struct features *features, const double *p,
                 struct verdict *verdict, uint32_t *cause_of_slot);
