// A report's samples: in order of time, and summed into buckets if there are too many.
#pragma once

#include "render/html/traces.h"

struct report_events {
    const struct profile *profile;
    struct report_traces traces;
    id_list sample_of_row;
    int64_t bucket_ns;

    // By the page's sample.
    id_list trace_ids;
    id_list label_sets; // the profile's
    id_list is_waiting;
    value_list times_ns; // of those that have one, which come last
};

// Fills zeroed events from the code's run. More than `budget` events are summed into buckets.
void report_events_make(struct report_events *events, struct report_code *code, size_t budget);
void report_events_deinit(struct report_events *events);

// Puts "metrics", "defaultMetric", "traces" and "samples". The profile lasted at least until
// `end_ns`.
void report_events_put(const struct report_events *events, int64_t end_ns,
                       struct report_data *data);
