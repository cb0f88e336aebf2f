// Finds each function's counterpart on the other side of a comparison.
//
// Counterparts have the same name, or the verdict found that one was renamed to the other. Their
// files may differ, as in two checkouts. Several files may have a function of one name, and then
// those go together whose paths end most alike.
#pragma once

#include "compare/line_split.h"
#include "compare/verdict.h"

// A side that has no samples of the function has NULL.
struct function_pair {
    const struct annotated_function *sides[SIDE_COUNT];
};

// A zeroed struct is safe to deinit.
struct function_pairs {
    const struct verdict *verdict;
    struct annotation annotations[SIDE_COUNT]; // from the verdict's means
    VEC(struct function_pair) list;            // the largest change of the total cost first
};

// Fills a zeroed struct, and borrows the verdict. Its runs must have been loaded with their lines.
MUST_CHECK struct error *function_pairs_init(struct function_pairs *pairs,
                                             const struct verdict *verdict);
void function_pairs_deinit(struct function_pairs *pairs);

// Keeps the pairs whose name matches on either side.
MUST_CHECK struct error *function_pairs_filter(struct function_pairs *pairs,
                                               struct pattern *pattern);

// Its name on a side or, if it has no samples there, on the other.
struct str function_pair_name(const struct function_pairs *pairs, struct function_pair pair,
                              enum side side);

bool function_pair_has_lines(struct function_pair pair);

// How many parts, the file's name among them, two paths have in common at their ends.
size_t paths_common_end(struct str first, struct str second);
