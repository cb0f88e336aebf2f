// From the inputs to a vector for each, or to the profile that is their sum.
#pragma once

#include "cli/load.h"
#include "query/stack_dict.h"
#include "query/vector.h"

// Turns runs into vectors of one dictionary and unit, one each. Set the first two; the rest starts
// as zeros.
struct vector_loader {
    const struct load_options *options;
    struct stack_dict *dict;
    struct vector vector; // of the latest run
    char *why_empty;      // if that has no entries
    struct vector model;  // of the first run that had any, which later ones must be like
};

MUST_CHECK struct error *vector_loader_take(struct vector_loader *loader, struct profile *profile,
                                            struct warnings *warnings);
void vector_loader_deinit(struct vector_loader *loader);

struct aggregate {
    struct stack_dict dict;
    struct vector vector;
    // If every input is two-value folded text and no metric was chosen, `vector` is its second
    // column and this its first, with the same entries in the same order.
    bool has_before;
    struct vector before;
};

// Sums the invocation's inputs as the options see them, into a zeroed profile. It is an error if
// nothing is left.
MUST_CHECK struct error *load_aggregate(struct invocation *invocation,
                                        const struct load_options *options,
                                        struct aggregate *aggregate);
MUST_CHECK struct error *load_aggregate_from(struct invocation *invocation,
                                             const struct load_options *options,
                                             const struct path_list *paths,
                                             struct aggregate *aggregate);

void aggregate_deinit(struct aggregate *aggregate);
