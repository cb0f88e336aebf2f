// Copies what a view keeps of a run into another run, with its times, labels and locations.
#pragma once

#include "analysis/view.h"
#include "model/merge.h"

struct extraction {
    const struct view *view; // of which only the choice of samples and frames counts, not spelling
    const char *metric;      // the only one to keep, or NULL for all
    bool roots_as_frames;    // otherwise the view's root becomes the result's default
};

// Whether the result would differ from the run.
bool extraction_changes_runs(const struct extraction *extraction);

MUST_CHECK struct error *extract_run(const struct run *run, const struct extraction *extraction,
                                     struct merger *merger, struct warnings *warnings);
