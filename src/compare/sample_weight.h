// How much value one sample stands for. Sampling error follows from it, so it decides how little
// noise the tests are willing to believe in.
#pragma once

#include "compare/run_set.h"

// Exact where the runs count their samples; otherwise a guess from the values.
double run_set_sample_weight(const struct run_set *set);
