// Adds the heavy functions to each series, as quantities.
//
// A function is followed by its share of the run's total. A busy machine slows all functions
// together, so a share shows a step that the total's noise would hide. But one function's step also
// moves the shares of all others, and so does a refactoring. So a share only says where to look,
// and a comparison says what happened (history/explain.h).
#pragma once

#include "history/series.h"

// The series are of `runs`. The quantities borrow from `names`.
MUST_CHECK struct error *series_list_add_functions(series_list *all, struct store *store,
                                                   const struct stored_runs *runs,
                                                   struct intern_table *names);
