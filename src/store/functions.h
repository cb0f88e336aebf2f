// A run's sums for each function, which a store keeps beside its stacks so that a long history can
// be searched without reading those.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"

// Functions are named as in a comparison (query/normalize.h), and threads are left out.
struct function_sum {
    uint32_t name; // in a table of names
    double self;
    double total; // with its callees; a recursive function counts once
};

typedef VEC(struct function_sum) function_sum_list;
void function_sums_deinit(function_sum_list *sums);

// Sorts the sums and adds them to `out`. If `names` is NULL, the names' ids are stored in place of
// their text.
void function_sums_encode(function_sum_list *sums, const struct intern_table *names,
                          struct buffer *out);

// Replaces the contents of `sums`, and adds to `names`. That is NULL if it was for encoding.
MUST_CHECK struct error *function_sums_decode(struct str bytes, struct intern_table *names,
                                              function_sum_list *sums);
