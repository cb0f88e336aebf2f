// A report's label sets: a column for each key, and their root frames.
#pragma once

#include "base/warnings.h"
#include "render/report/code.h"

// Puts "labelSets", which keep the ids that they have in the code's run.
void report_label_sets_put(struct report_code *code, struct report_data *data,
                           struct warnings *warnings);
