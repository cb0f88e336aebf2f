// Predicts the next location of a stack from the one before it. Most locations call only a few
// others, so within a chunk a call that was seen before is stored as a small choice among those.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/hash.h"
#include "base/vec.h"

enum { MAX_CALLEES = 30, NEW_CALLEE = 0 };

struct caller {
    uint32_t location, callee_count;
    uint32_t callees[MAX_CALLEES]; // places in `callers`
};

// All zeros knows no call.
struct callees {
    VEC(struct caller) callers; // the first stands for the start of a chain of nodes
    struct index index;
    uint32_t current;
};

void callees_start_chain(struct callees *callees);

// Each of these three moves on to the next location. This gives its choice, from 1, or NEW_CALLEE.
uint32_t callees_choose(struct callees *callees, uint32_t location);
void callees_add(struct callees *callees, uint32_t location);
bool callees_follow(struct callees *callees, uint64_t choice, uint32_t *location);

// Leaves it empty, for the next chunk.
void callees_deinit(struct callees *callees);
