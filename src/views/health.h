// Measures how far recordings can be trusted.
//
// A profile can look complete and still mislead, because of three *problems*: samples were lost,
// frames have no names, or stacks stop short of their root. This counts the samples that have each.
// A *fault* is one problem in one module, with the remedy that would cure it.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "base/intern.h"
#include "base/setting.h"
#include "profile/profile.h"

enum problem { PROBLEM_LOST, PROBLEM_UNNAMED, PROBLEM_BROKEN, PROBLEM_COUNT };

// For each: a key for JSON, and what follows "12% of samples".
extern const char *const problem_keys[];
extern const char *const problem_phrases[];

struct health_fault {
    enum problem problem;
    uint32_t module; // its path, in `strings`; 0 for none
    const struct advice *remedy;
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

// Puts the faults in order of problem and then of size. Add no run afterwards.
void health_sort(struct health *health);

// From 0 to 1.
double health_share(const struct health *health, enum problem problem);
double health_fault_share(const struct health *health, const struct health_fault *fault);

// Adds a percentage that is never rounded to nothing.
void health_print_share(struct buffer *text, double share);

// Adds one warning if samples were lost, or enough have another problem. `health` is sorted.
void health_warn(const struct health *health, struct warnings *warnings);

void health_deinit(struct health *health);
