// Puts a profile's samples into a report.
//
// The page filters by time and by label, so it gets single events in order of time, and not just
// sums. Each event refers to a trace. If there are too many events for a small file, those with the
// same trace and labels are summed over short *buckets* of time.
#pragma once

#include "render/html/code.h"

// A *trace* is a distinct pair of root frames and stack. Traces and stacks are numbered depth
// first. The page can then sum its samples in a small table and walk its large trees in order of
// memory, and the stacks compress better.
struct report_traces {
    id_list roots, stacks; // by trace: the page's
    id_list of_row;        // by the profile's row
};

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

// Fills zeroed events from the code's profile. More than `budget` events are summed into buckets.
void report_events_make(struct report_events *events, struct report_code *code, size_t budget);
void report_events_deinit(struct report_events *events);

// Puts "metrics", "defaultMetric", "traces" and "samples". The profile lasted at least until
// `end_ns`.
void report_events_put(const struct report_events *events, int64_t end_ns,
                       struct report_data *data);
