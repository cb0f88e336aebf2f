// A merger builds one profile out of the samples of others.
//
// Ids mean nothing outside their own profile, so the merger translates each string, location, stack
// and label set when it is first used, and remembers the result. For each input, call merger_begin,
// and then merger_add_row for the rows to keep. A filter can change a row's stack on the way.
#pragma once

#include "base/context.h"
#include "profile/profile.h"

struct merger {
    struct profile profile; // the result, which keeps everything
    size_t run_count;
    bool sums; // whether samples without a time are summed, or keep their order

    struct intern_table module_keys; // the same file, wherever in memory it was mapped
    id_list module_by_key;

    // The profile that is being added, and the result's ids by its ids; NO_ID until first used.
    const struct profile *from;
    id_list strings, modules, locations, stacks, label_sets, metrics;
    uint32_t also_to_default; // a metric that adds to its namesake and to the default, or NO_ID

    // Scratch.
    id_list chain;
    VEC(struct frame) frames;
    VEC(struct label) labels;
};

void merger_init(struct merger *merger, bool sums);
void merger_deinit(struct merger *merger);

// Takes over the metadata and metrics of `from`, or only `metric` unless that is NO_ID. Its samples
// can then be added. Fails if the metrics don't go with those of the runs before it.
MUST_CHECK struct error *merger_begin(struct merger *merger, const struct profile *from,
                                      uint32_t metric, struct warnings *warnings);

// These translate an id of `from` into one of the result.
uint32_t merger_stack(struct merger *merger, uint32_t stack);
uint32_t merger_location(struct merger *merger, uint32_t location);

// Translates all stacks at once, which is quicker than one by one.
void merger_add_all_stacks(struct merger *merger);

// The location with only those of its frames that are at `depths`.
uint32_t merger_part_of_location(struct merger *merger, uint32_t location, const id_list *depths);

// Adds a row of `from`, under a stack of the result.
void merger_add_row(struct merger *merger, size_t row, uint32_t stack);
