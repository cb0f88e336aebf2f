// Tells the samples of threads that wait from those of threads that run.
//
// The heat map and the timeline draw the two apart, and each profiler has its own way to say which
// is which: by a metric, by a state, or by a frame that stands for having nothing to do.
#pragma once

#include "profile/profile.h"

// Fills `is_waiting`, by row.
void report_find_waiting(const struct profile *profile, id_list *is_waiting);

// The metric of this name if it is a time, or else NO_ID.
uint32_t report_time_metric(const struct profile *profile, const char *name);
