// How far recordings can be trusted: the samples that were lost, have no names or have broken
// stacks, with the modules at fault and what to do about each.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "base/intern.h"
#include "profile/profile.h"

enum problem { PROBLEM_LOST, PROBLEM_UNNAMED, PROBLEM_BROKEN, PROBLEM_COUNT };

// For each: a key for JSON, and what follows "12% of samples".
extern const char *const problem_keys[];
extern const char *const problem_phrases[];

struct health_fault {
    enum problem problem;
    uint32_t module; // its path, in `strings`; 0 for none
    const char *remedy;
    double samples;
};

// All zeros is empty.
struct health {
    double samples; // those that were kept
    VEC(struct health_fault) faults;
    struct intern_table strings, keys;
};

// A sample has no names if its own function has none, or a caller's binary couldn't be used.
void health_add(struct health *health, const struct profile *profile);

// Puts the faults in order of ailment and then of size. Add no run afterwards.
void health_sort(struct health *health);

// From 0 to 1.
double health_share(const struct health *health, enum problem problem);
double health_fault_share(const struct health *health, const struct health_fault *fault);

// Adds a percentage that is never rounded to nothing.
void health_print_share(struct buffer *text, double share);

// Adds one warning if samples were lost, or enough have another ailment. `health` is sorted.
void health_warn(const struct health *health, struct warnings *warnings);

void health_deinit(struct health *health);
