// A schedule for looking at an experiment's data while they come in.
//
// Testing after every round, and stopping at the first clear result, gives chance many tries, and
// so raises false alarms far above alpha. Here the data are tested only after certain rounds, the
// *looks*, and each look may use only a share of alpha. An experiment that ends between looks, as
// when its time is up, has all that the looks so far have left. The shares of any one experiment
// add up to at most 1, so by Bonferroni's inequality its last test keeps the level alpha, whatever
// made it stop at a look. This is alpha spending (Lan and DeMets, Biometrika 70, 1983).
//
// Looks grow apart by half, so there are few, and an experiment overshoots by a third at most.
#pragma once

#include <stdbool.h>

enum { FIRST_LOOK = 10 };

bool look_is_due(unsigned rounds);

// The share of alpha for a test of so many rounds. A round `is_last` if it was known to be so
// before it was made. If no look came before such a round, it has the whole of alpha.
double look_alpha_share(unsigned rounds, bool is_last);
