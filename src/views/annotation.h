// The cost of each source line of some functions.
#pragma once

#include "views/top.h"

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

// Annotates the functions whose names match. `vector` must have been merged by line.
MUST_CHECK struct error *annotate_functions(const struct stack_dict *dict,
                                            const struct vector *vector, struct pattern *pattern,
                                            struct annotation *annotation);

void annotation_deinit(struct annotation *annotation);
