// Sums a vector by function, or by source line.
//
// Each function has two costs. Its *self* cost is that of the stacks that end in it, and its
// *total* cost that of all the stacks that hold it. Other profilers call these flat and cumulative,
// or exclusive and inclusive. A *ranking* lists both for every function, or for the callers or
// callees of some. An *annotation* divides them among a function's lines.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "query/stack_dict.h"
#include "query/vector.h"
#include "query/view.h"
#include "text/pattern.h"

// A stack counts once in `total`, however often the name is in it.
struct ranking_row {
    uint32_t name;
    bool is_label; // a root frame, kept apart from a function of the same name
    union value self, total;
    int64_t self_count, total_count;
};

// In the order in which the names were met. All zeros is empty.
struct ranking {
    VEC(struct ranking_row) rows;
};

void rank_functions(const struct stack_dict *dict, const struct vector *vector,
                    struct ranking *ranking);

enum neighbour { CALLERS, CALLEES };

// Ranks the direct callers or callees of the functions that match. A row's `total` is what passes
// through its calls, and its `self` the part of that spent in the called function itself.
// `matched` gets the sums of the matching functions taken as one.
MUST_CHECK struct error *rank_neighbours(const struct stack_dict *dict, const struct vector *vector,
                                         struct pattern *pattern, enum neighbour side,
                                         struct ranking *ranking, struct ranking_row *matched);

// SORT_VALUE is by `self` unless `by_total`. SORT_TIME leaves the order as it is.
void ranking_sort(struct ranking *ranking, const struct stack_dict *dict, bool is_float,
                  enum sort_order order, bool by_total);

void ranking_deinit(struct ranking *ranking);

struct line_cost {
    uint32_t line; // 0 for what has no line
    union value self, total;
};

// For qsort: by line.
int line_costs_compare(const void *a, const void *b);

// A function's lines in one file. A stack counts once in a total, however often it passes through.
struct annotated_function {
    uint32_t name, file; // in the dictionary
    uint32_t start_line; // 0 if unknown
    union value self, total;
    VEC(struct line_cost) lines; // ascending
};

// Heaviest first. All zeros is empty.
struct annotation {
    VEC(struct annotated_function) functions;
};

// Annotates the functions whose names match, or all for NULL. `vector` must be merged by line.
MUST_CHECK struct error *annotate_functions(const struct stack_dict *dict,
                                            const struct vector *vector, struct pattern *pattern,
                                            struct annotation *annotation);

void annotation_deinit(struct annotation *annotation);
