// Tests the runs' measures (profile/scores.h), and finds out whether their length is fixed.
//
// A benchmark suite, or a load such as wrk's, stops after a set time. A slower version then does
// less work in the same time, so time says nothing, and the measures alone decide. Runs have a
// fixed length if a suite's benchmarks are among their measures, if a time limit ended them, or if
// they all took the same time and something else suggests it: see find_length.
#pragma once

#include "compare/verdict.h"

// Fills the verdict's measures, untested, and its length. Fails if runs have measures but the sides
// share none, or if a measure has two units.
MUST_CHECK struct error *measures_gather(struct verdict *verdict);

// Shares `level` equally among the measures.
void measures_test(struct verdict *verdict, double level);

// Masks the names that are command lines, for publication. Limits can then no longer find them.
void measures_mask_commands(struct verdict *verdict);

// The same for any such names, which are replaced by texts in the arena that still all differ.
void command_names_mask(struct str *const *names, size_t count, struct arena *arena);

// Whether it tells how long one unit of a benchmark's work takes, or how many fit in a second.
bool measure_is_benchmark_speed(const struct tested_measure *measure);

// The user's measure that says how much work a run got done, or NULL.
const struct tested_measure *measures_find_work(const struct verdict *verdict);
