// Tests what each run has one number for: the profile's total, its times and its peak memory.
//
// All go through stats/ratio.h, so they use pairs and resist outliers.
//
// On a busy machine, most of the noise in wall time is *queueing*: waiting for a CPU that another
// program holds. If every run states its queueing, that is subtracted. A version can also bring
// queueing on itself, as by lowering its priority. Interleaved sides met the same load, so if one
// clearly queued more for each second that it ran, that is the program's doing, and it counts.
#pragma once

#include "compare/verdict.h"

// Clocks and memory counters are fine-grained, but equal values must not have zero variance. Any
// value far below MIN_SHARE would do.
#define RESOURCE_RESOLUTION 1e-6

// Fills the verdict's resources, and what it says of queueing.
void totals_test_resources(struct verdict *verdict);

// Fills the verdict's total, after its resources. Marks in `is_used` the runs that this rests on.
void totals_test_profile(struct verdict *verdict, const struct counts *counts, bool *is_used);

// Fills the estimates of the verdict's measures.
void totals_test_measures(struct verdict *verdict);

// The same test, for any positive amounts.
struct estimate totals_test_amounts(struct design design, const double *observations, double level);

// Once causes are found, the sides are known to differ, and a further finding is no further false
// alarm. So a total that went their way is then tested with all of alpha.
void totals_confirm_by_causes(struct verdict *verdict);
