// Whether the values of two inputs can be added: the one rule, for summing, comparing and merging.
#pragma once

#include "profile/profile.h"

// What a metric measures. The text is borrowed.
struct metric_kind {
    struct str name, unit;
    bool is_event;       // another metric counts its samples
    bool counts_samples; // each value is just its number of samples
};

struct metric_kind profile_metric_kind(const struct profile *profile, uint32_t metric);

// Whether a metric that nothing else counts is itself a count of samples.
bool metric_name_counts_samples(struct str name);

// Fails unless `*metric` can be added to `earlier`, a metric of the inputs before this profile. If
// the user didn't ask for `*metric`, the profile's namesake of `earlier` may take its place.
MUST_CHECK struct error *profile_match_metric(const struct profile *profile,
                                              struct metric_kind earlier, bool was_asked_for,
                                              uint32_t *metric);
