// Copies what a view keeps of a run into another run, with its times, labels and locations.
#pragma once

#include "analysis/view.h"
#include "model/merge.h"

enum extraction_style {
    EXTRACT_AS_IS,      // the view's root becomes the result's default
    EXTRACT_WITH_ROOTS, // the view's root becomes frames
    EXTRACT_SPELLED,    // so too, and each frame is a location, named as the view spells it
};

struct extraction {
    const struct view *view;
    const char *metric; // the only one to keep, or NULL for all
    enum extraction_style style;
};

// Whether the result would differ from the run.
bool extraction_changes_runs(const struct extraction *extraction);

MUST_CHECK struct error *extract_run(const struct run *run, const struct extraction *extraction,
                                     struct merger *merger, struct warnings *warnings);
