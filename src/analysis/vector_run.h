// The way back from a vector to a run, for the formats that are written from one.
#pragma once

#include "analysis/space.h"
#include "analysis/vector.h"
#include "model/run.h"

// Fills a new run with one metric, and a sample for each stack whose value isn't zero. Each name
// becomes a function that is spelled just so.
void run_fill_from_vector(struct run *run, const struct space *space, const struct vector *vector);
