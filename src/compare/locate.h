// The default method's search for the places where a program changed.
//
// It builds the features (features.h), divides out each run's speed, tests them all with a
// permutation test (stats/permutation.h), and reduces the significant ones to causes
// (attribution.h). If it finds anything, it undoes the refactorings (refactoring.h) and starts
// again. Only the program's own functions and its entries into libraries take part (blame.h).
#pragma once

#include "compare/verdict.h"

// Fills the verdict's changes and moves and its account of the method, at half of its alpha. The
// verdict's total must already be tested.
void locate_changes(struct counts *counts, struct verdict *verdict);

// Fills the verdict's list of untested differences: the functions whose own value differs most.
void locate_differences(struct counts *counts, struct verdict *verdict);

// For a total that changed while no function passed its test, as when one of a few runs is unlike
// the others. Lists only a difference that would account for most of the change.
void locate_likeliest(struct counts *counts, struct verdict *verdict);

// A move can be part of a cause, as when a slower function took another's place, and must then not
// be called "no change". This puts such moves last, and the next counts those before them.
void locate_set_moves_apart(struct verdict *verdict);
size_t count_mere_moves(const struct verdict *verdict);
