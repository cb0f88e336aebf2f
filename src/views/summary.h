// An inventory of what some profiles hold, as `scorch info` shows it.
//
// It lists their metrics with totals, their label keys, the number of events and their duration.
// Profiles are added one at a time and can be freed afterwards, since the inventory copies all the
// text that it needs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/intern.h"
#include "query/project.h"

struct inventory_metric {
    uint32_t name, unit; // in the inventory's `strings`, as the metadata's text is
    bool is_float;
    union value total;
};

// All zeros is empty.
struct inventory {
    struct intern_table strings;
    size_t run_count;
    const char *format; // "mixed" if the runs' differ
    bool is_incomplete;
    VEC(struct inventory_metric) metrics;
    struct intern_table metric_keys; // name and unit
    struct intern_table label_keys;
    metadata_list metadata; // of the profile, if there is just one
    uint64_t event_count;
    int64_t duration_ns; // summed over the runs
};

// Counts the rows that `projection` kept. Unless that is all of them, the profile must keep its
// events.
MUST_CHECK struct error *inventory_add(struct inventory *inventory, const struct profile *profile,
                                       const struct projection *projection);

void inventory_deinit(struct inventory *inventory);
