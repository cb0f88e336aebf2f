// Lines up the outermost frames of two sides, which often name a thread or the program itself.
#pragma once

#include "analysis/compare/run_set.h"
#include "base/warnings.h"

// Merges threads whose names differ by a number, where the input has them as ordinary frames; and
// gives a program that has another name on each side one name, with a note.
void run_set_line_up(struct run_set *set, struct warnings *warnings);
