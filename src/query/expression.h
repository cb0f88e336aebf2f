// Evaluates the expressions of `scorch calc`, which are sums, multiples and norms of profiles.
//
// A name in an expression is *bound* to a set of runs, and an *operand* is either a number or a
// vector. There is no syntax tree: the parser computes as it goes. It runs twice, first without
// values, so that a mistake is reported before any large file is read. The grammar is in
// expression.c.
#pragma once

#include "query/vector.h"

// A name for a set of runs. All bindings have one dictionary and unit.
struct binding {
    struct str name;
    size_t runs;
    struct vector sum;
    bool is_used; // set by expression_check
};

struct expression {
    struct str text;
    struct binding *bindings;
    size_t binding_count;
    size_t fault; // after an error, the offset in `text` that it is about
};

// All zeros is safe to deinit.
struct operand {
    bool is_profile;
    long double number;
    struct vector vector;
};

void operand_deinit(struct operand *operand);

// Finds every mistake that doesn't depend on values, so it can run while the sums are still empty.
MUST_CHECK struct error *expression_check(struct expression *expression, bool *gives_profile);

// Fills a zeroed operand.
MUST_CHECK struct error *expression_evaluate(struct expression *expression, struct operand *result);

// Whether an expression can refer to a binding by this name.
bool expression_allows_name(struct str name);
