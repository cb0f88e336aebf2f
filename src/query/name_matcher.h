// Matches a pattern against the names of a space, each name at most once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "query/stack_dict.h"
#include "text/pattern.h"

// Set the first two, which are borrowed; the rest starts as zeros.
struct name_matcher {
    struct pattern *pattern;
    const struct stack_dict *dict;
    VEC(uint8_t) matches_by_name; // by name
};

MUST_CHECK struct error *name_matcher_test(struct name_matcher *matcher, uint32_t name,
                                           bool *matches);

void name_matcher_deinit(struct name_matcher *matcher);
