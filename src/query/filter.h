// Applies a view to a profile, and gives another profile.
//
// Projection (project.h) reduces a profile to names and one metric, which suits graphs and
// rankings. Converting a file or making a report needs more than that. A filter keeps the samples
// and frames that the view selects, with their times, labels, locations and metrics, and adds them
// to a merger.
#pragma once

#include "profile/merge.h"
#include "query/view.h"

enum filter_style {
    FILTER_AS_IS,      // the view's root becomes the result's default
    FILTER_WITH_ROOTS, // the view's root becomes frames
    FILTER_NAMED,      // so too, and each frame is a location, named as the view names it
};

struct filter {
    const struct view *view;
    const char *metric; // the only one to keep, or NULL for all
    enum filter_style style;
};

// Whether the result would differ from the profile.
bool filter_changes_profile(const struct filter *filter, const struct profile *profile);

MUST_CHECK struct error *filter_profile(const struct profile *profile, const struct filter *filter,
                                        struct merger *merger, struct warnings *warnings);
