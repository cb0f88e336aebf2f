// Tells whether two sets of runs were recorded under different conditions: on another machine,
// with other settings, or in other company. It needs little of each run, and keeps less.
#pragma once

#include "system/findings.h"

enum { CONDITION_COUNT = 2 };

// All zeros is empty.
struct conditions {
    struct settings_survey settings;
    VEC(double) means[CONDITION_COUNT][SIDE_COUNT]; // by run
};

// Adds to what a command needs of its runs.
void conditions_add_needs(struct system_needs *needs);

// All base runs must come first.
void conditions_add(struct conditions *conditions, enum side side, const struct system *system);

// Once all are added. The findings borrow from `conditions`.
void conditions_find(struct conditions *conditions, finding_list *findings);
void conditions_deinit(struct conditions *conditions);
