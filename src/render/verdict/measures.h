// What a verdict says of its measures, and of runs that have a fixed length.
#pragma once

#include "compare/gate.h"
#include "render/verdict/prose.h"

// The start of the headline, if a measure counts or could be drift. Returns whether it added that.
bool prose_measure_finding(const struct prose *prose);

// The headline where nothing was found and the runs' length is, or may be, fixed. Returns whether
// it added that.
bool prose_fixed_length(const struct prose *prose);

// Why a measure's check has its result.
void prose_measure_check(const struct prose *prose, const struct gate_check *check);

// As prose_remarks.
void prose_measure_remarks(const struct prose *prose);

// The unit ends with a NUL.
void prose_measure_value(const struct prose *prose, struct str unit, double value);

// A table of the measures, worst first, and an empty line; or nothing if there are none.
void prose_measure_table(const struct prose *prose, bool has_colour);
