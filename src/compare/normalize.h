// Lines up the outermost frames of two sides, which often name a thread or the program itself.
#pragma once

#include "base/warnings.h"
#include "compare/run_set.h"

// Merges threads whose names differ by a number, where the input has them as ordinary frames; and
// gives a program that has another name on each side one name, with a note.
void run_set_normalize(struct run_set *set, struct warnings *warnings);
