// Sums the waits for locks by the lock, the function that held it and the function that waited.
#pragma once

#include "query/project.h"

// The names are in the contention's own table.
struct contention_row {
    uint32_t lock, holder, waiter;
    double time_ns;
};

// All zeros is empty.
struct contention {
    struct intern_table names, keys;
    VEC(struct contention_row) rows; // by key, until they are sorted
    double total_ns;
};

// The labels that a profile must keep for this.
void contention_add_needs(str_list *needed);

// Adds the projected rows. Each wait has two, so `metric` says whose side the view has selected by:
// the holder's if it is the blame, and otherwise the waiter's.
void contention_add(struct contention *contention, const struct profile *profile,
                    const struct projection *projection, uint32_t metric);

// Longest first. Nothing can be added afterwards.
void contention_sort(struct contention *contention);

void contention_deinit(struct contention *contention);
