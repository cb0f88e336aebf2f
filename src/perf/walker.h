// Finds a sample's stack: from the kernel's call chain, and by unwinding its copy of the stack.
// One that couldn't be finished gets a mark as its outermost frame.
#pragma once

#include "perf/location_cache.h"
#include "perf/records.h"

struct cached_chain {
    uint64_t hash;
    uint32_t stack;
};

struct stack_walker {
    struct profile *profile;
    struct task_table *tasks;
    struct location_cache location_cache;
    enum architecture architecture;
    struct cached_chain *chains;
    id_list locations; // of the current sample, innermost first
};

// Borrows `files` and `tasks`.
void walker_init(struct stack_walker *walker, struct file_table *files, struct task_table *tasks);
void walker_deinit(struct stack_walker *walker);

// Returns the profile's stack for a sample of the process that has `space`.
uint32_t walker_stack(struct stack_walker *walker, const struct perf_event_attr *attr,
                      const struct perf_sample *sample, const struct address_space *space);
