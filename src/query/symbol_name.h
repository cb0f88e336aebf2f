// The syntax of function names from C++, Rust, Go and JIT compilers.
#pragma once

#include "base/str.h"

// Cuts off the function's own argument list and what follows it. Other parentheses stay: those of
// template arguments, lambdas and their enclosing functions, operator(), "(anonymous namespace)"
// and Go's receivers.
struct str symbol_without_arguments(struct str symbol);

// Java's perf maps spell b inlined into a as "a->b". Removes and returns the outermost function.
struct str symbol_take_outermost(struct str *rest);
