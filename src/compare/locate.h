// The default method's search for where a program changed: it tests functions and stacks, and names
// the causes.
#pragma once

#include "compare/verdict.h"

// Fills the verdict's changes and moves and its account of the method, at half of its alpha. The
// verdict's total must already be tested.
void locate_changes(struct counts *counts, struct verdict *verdict);

// Fills the verdict's list of untested differences: the functions whose own value differs most.
void locate_differences(const struct counts *counts, struct verdict *verdict);
