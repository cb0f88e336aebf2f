// A report's label sets: a column for each key.
#pragma once

#include "base/warnings.h"
#include "model/run.h"
#include "render/report/data.h"

// Puts "labelSets", which keep the ids that they have in the run.
void report_label_sets_put(const struct run *run, struct report_data *data,
                           struct warnings *warnings);
