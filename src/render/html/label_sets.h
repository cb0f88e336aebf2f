// A report's label sets: a column for each key.
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"
#include "render/html/data.h"

// Puts "labelSets", which keep the ids that they have in the profile.
void report_label_sets_put(const struct profile *profile, struct report_data *data,
                           struct warnings *warnings);
